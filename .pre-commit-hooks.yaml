# A changed or deleted Namespace, policy or base bears on other files, so this checks the whole project.
- id: podmit
  name: podmit check
  description: Report what the cluster would refuse.
  entry: podmit check
  language: node
  pass_filenames: false
  always_run: true

- id: podmit-fix
  name: podmit fix
  description: Add the settings that get a workload admitted.
  entry: podmit fix
  language: node
  files: (?i)\.(ya?ml|json)$
  require_serial: true
