- id: podmit
  name: podmit check
  description: Report what Pod Security Admission would refuse.
  entry: podmit check
  language: node
  files: (?i)\.(ya?ml|json)$
  require_serial: true

- id: podmit-fix
  name: podmit fix
  description: Add the settings that get a workload admitted.
  entry: podmit fix
  language: node
  files: (?i)\.(ya?ml|json)$
  require_serial: true
