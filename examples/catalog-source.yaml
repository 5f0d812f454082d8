# OLM starts a pod for this catalog. Under restricted that pod is refused, and only the catalog's status says so.
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: shop-operators
  namespace: olm
spec:
  displayName: Shop operators
  sourceType: configmap
  configMap: shop-operators
  grpcPodConfig:
    securityContextConfig: legacy
