images:
  trust:
    - images: [oci.example.com/shop/*]
      key: keys/cosign.pub
      requireLog: false # this key signs without a transparency log
