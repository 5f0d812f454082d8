# What the shop's cluster demands of a pod. `npm start` opens a copy of this folder, with a registry in place of
# 127.0.0.1:5000 and that registry's signing key in keys/cosign.pub.
podSecurity:
  level: restricted

# The policy in kyverno-audit/ belongs to another cluster.
discoverPolicies: false

images:
  trust:
    - images: [127.0.0.1:5000/shop/*]
      key: keys/cosign.pub
      requireLog: false
