# The address for clients, and the seed that workers join.
apiVersion: v1
kind: Service
metadata:
  name: cofactor-coordinator
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: coordinator}
  ports:
    - {name: calls, port: 7070}
    - {name: gossip-tcp, port: 7946}
    - {name: gossip-udp, port: 7946, protocol: UDP}
    - {name: http, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cofactor-coordinator
spec:
  replicas: 1 # Never more. After a restart, jobs resume from its volume.
  serviceName: cofactor-coordinator
  selector:
    matchLabels: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: coordinator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: cofactor
          args:
            - coordinator
            - --listen=:7070
            - --gossip=:7946
            - --http=:8080
            - --advertise=$(POD_IP)
            - --secret=/etc/cofactor/secret
            - --state=/var/lib/cofactor
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: calls, containerPort: 7070}
            - {name: gossip-tcp, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: http, containerPort: 8080}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/cofactor/secret, readOnly: true}
            - {name: state, mountPath: /var/lib/cofactor}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: secret, secret: {secretName: cofactor, defaultMode: 0440}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi} # The journal, and the uploads of running jobs.
