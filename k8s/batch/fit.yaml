apiVersion: batch/v1
kind: Job
metadata:
  name: cofactor-fit
spec:
  suspend: true # Resume it once cofactor-scan is complete.
  backoffLimit: 1
  template:
    metadata:
      labels: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: fit}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: merge
          image: cofactor
          args: [merge, --out=/shards/all.cof, /shards/0.cof, /shards/1.cof, /shards/2.cof, /shards/3.cof]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: 2, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shards, mountPath: /shards}
      containers:
        - name: fit
          image: cofactor
          args: [fit, --summary=/shards/all.cof, --format=csv]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: 2, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shards, mountPath: /shards, readOnly: true}
      volumes:
        - {name: shards, persistentVolumeClaim: {claimName: cofactor-shards}}
