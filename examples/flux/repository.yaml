# `npm start` serves the chart in place of 127.0.0.1:8879.
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: shop
  namespace: shop
spec:
  interval: 1h
  url: http://127.0.0.1:8879
