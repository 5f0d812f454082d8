# A Flux release of a chart that is not in this folder. Podmit fetches the chart, and reports on these lines.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: storefront
  namespace: shop
spec:
  interval: 1h
  chart:
    spec:
      chart: web
      version: 1.x
      sourceRef: { kind: HelmRepository, name: shop }
  values:
    image:
      repository: 127.0.0.1:5000/shop/web
      tag: v1
    podSecurityContext:
      runAsNonRoot: true
