apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cofactor-shards
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: cofactor-scan
spec:
  completionMode: Indexed
  completions: 4 # Keep in step with --shard below, and with the files in fit.yaml.
  parallelism: 4
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}} # Wrong usage, which no retry mends.
  template:
    metadata:
      labels: {app.kubernetes.io/name: cofactor, app.kubernetes.io/component: scan}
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
      containers:
        - name: scan
          image: cofactor
          args:
            - scan
            - --job=/etc/cofactor/job/job.yaml
            - --shard=$(JOB_COMPLETION_INDEX)/4
            - --out=/shards/$(JOB_COMPLETION_INDEX).cof
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: 2, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: job, mountPath: /etc/cofactor/job}
            - {name: data, mountPath: /data, readOnly: true}
            - {name: shards, mountPath: /shards}
            - {name: spill, mountPath: /tmp}
      volumes:
        - {name: job, configMap: {name: cofactor-job}}
        - {name: data, persistentVolumeClaim: {claimName: cofactor-data, readOnly: true}}
        - {name: shards, persistentVolumeClaim: {claimName: cofactor-shards}}
        - {name: spill, emptyDir: {}}
