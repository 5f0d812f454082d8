apiVersion: batch/v1
kind: Job
metadata:
  name: backup
  namespace: shop
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: backup
          image: oci.example.com/shop/backup:v1
          securityContext:
            runAsUser: 0
