apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: read-only
spec:
  rules:
    - name: root-filesystem
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        failureAction: Enforce
        message: The root filesystem must be read-only.
        pattern:
          spec:
            containers:
              - securityContext:
                  readOnlyRootFilesystem: true
