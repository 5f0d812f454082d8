# No trust rules here: policy.yaml says whom to trust.
podSecurity:
  level: restricted
