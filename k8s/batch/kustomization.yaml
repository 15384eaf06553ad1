# A fit with no coordinator: an Indexed Job scans the tables on the claim cofactor-data, and a second Job merges and fits.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [scan.yaml, fit.yaml]
images:
  - {name: cofactor, newName: cofactor, newTag: dev}
configMapGenerator:
  - name: cofactor-job
    files: [job.yaml]
