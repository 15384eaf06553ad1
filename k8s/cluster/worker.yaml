apiVersion: apps/v1
kind: Deployment
metadata:
  name: cofactor-worker
spec:
  # The autoscaler sets the replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: worker}
    spec:
      terminationGracePeriodSeconds: 30 # A worker drains for up to 20 s.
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
        - name: worker
          image: cofactor
          args:
            - worker
            - --listen=:7071
            - --gossip=:7946
            - --http=:8080
            - --advertise=$(POD_IP)
            - --secret=/etc/cofactor/secret
            - --join=cofactor-coordinator:7946
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: calls, containerPort: 7071}
            - {name: gossip-tcp, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: http, containerPort: 8080}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 5}
          resources: # A worker takes its threads and memory from the limits.
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: 2, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/cofactor/secret, readOnly: true}
            - {name: spill, mountPath: /tmp}
      volumes:
        - {name: secret, secret: {secretName: cofactor, defaultMode: 0440}}
        - {name: spill, emptyDir: {}}
---
# For finding the workers' metrics.
apiVersion: v1
kind: Service
metadata:
  name: cofactor-worker
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: worker}
  ports:
    - {name: http, port: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cofactor-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # No worker is ready while the coordinator is away.
  selector:
    matchLabels: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: worker}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: cofactor-worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cofactor-worker}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 75}
