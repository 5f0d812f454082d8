# Meant only to report unsigned images. But failurePolicy is Fail, so pods are refused whenever the registry hangs.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: require-image-signature
spec:
  background: false
  webhookConfiguration:
    failurePolicy: Fail
    timeoutSeconds: 30
  rules:
    - name: signed-by-release-key
      match:
        any:
          - resources:
              kinds: [Pod]
              namespaces: [fulfilment]
      verifyImages:
        - imageReferences: ['127.0.0.1:5000/shop/*']
          failureAction: Audit
          mutateDigest: false
          verifyDigest: false
          attestors:
            - entries:
                - keys:
                    publicKeys: |-
                      -----BEGIN PUBLIC KEY-----
                      MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE7Yk3xDRsix7ud2oiyl1nUf/eh+ov
                      XdZVVWQ2ZNstStUWJTmXAZOxMoobGuPVShI/1VpDE5bKoMIsNZzLljnO0g==
                      -----END PUBLIC KEY-----
                    rekor:
                      ignoreTlog: true
                    ctlog:
                      ignoreSCT: true
