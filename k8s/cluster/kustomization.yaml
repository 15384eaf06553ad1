# A coordinator and its workers. First make their secret: cofactor secret --out k8s/cluster/secret
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [coordinator.yaml, worker.yaml, network.yaml]
images:
  - {name: cofactor, newName: cofactor, newTag: dev}
secretGenerator:
  - name: cofactor
    files: [secret/tls.crt, secret/tls.key, secret/gossip.key]
