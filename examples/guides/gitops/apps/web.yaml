apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: shop
spec:
  interval: 1h
  chart:
    spec:
      chart: charts/web
      sourceRef: { kind: GitRepository, name: flux-system, namespace: flux-system }
  values:
    securityContext:
      allowPrivilegeEscalation: true
