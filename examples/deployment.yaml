apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: web
          image: 127.0.0.1:5000/shop/web:v1
          ports:
            - containerPort: 8080
        # Sends the order confirmations.
        - name: worker
          image: 127.0.0.1:5000/shop/worker:v1
