apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cofactor
spec:
  podSelector: &members
    matchLabels: {app.kubernetes.io/name: cofactor}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [coordinator, worker]}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: *members
      ports: [{port: 7070}, {port: 7071}, {port: 7946}, {port: 7946, protocol: UDP}]
    - from: # Clients in this namespace. They need the secret too.
        - podSelector: {matchLabels: {cofactor-client: "true"}}
      ports: [{port: 7070}]
    - from: # Metrics, which need no secret.
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: 8080}]
  egress:
    - to:
        - podSelector: *members
    - ports: [{port: 53}, {port: 53, protocol: UDP}]
