# The claim cofactor-data, with the example's tables in /shop. With tables of your own, make that claim yourself.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [example.yaml]
images:
  - {name: cofactor, newName: cofactor, newTag: dev}
