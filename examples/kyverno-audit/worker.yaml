apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  namespace: fulfilment
spec:
  selector:
    matchLabels: { app: worker }
  template:
    metadata:
      labels: { app: worker }
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: 127.0.0.1:5000/shop/worker:v1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
