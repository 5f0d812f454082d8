import type { Rule } from './rule';

export const misplacedFile: Rule = {
  id: 'misplaced-file',
  group: 'Manifest',
  risk: 'low',
  summary: "A file of Podmit's is in a folder that Flux scans, and Flux fails on it.",
  details: `If the \`path\` of a Flux Kustomization has no \`kustomization.yaml\`, Flux takes every YAML file below it for a
resource. A \`.podmit.yaml\` or a cluster snapshot is none, so the Kustomization fails and nothing in it is applied.

Podmit still reads the file, and judges the rest of the folder as if Flux had passed over it.`,
  fix: `None. Move the settings under [\`clusters\`](../gitops.md#name-your-clusters) in the \`.podmit.yaml\` at the repository's root, and a
snapshot to a folder that Flux does not scan. To keep the file where it is, name it in the \`.sourceignore\` at the repository's root.`,
  whyNoFix: 'the file must move, or be named in .sourceignore',
  bad: `# clusters/prod/.podmit.yaml
podSecurity:
  level: restricted
`,
  good: `# .podmit.yaml
clusters:
  prod:
    paths: [clusters/prod]
    podSecurity:
      level: restricted
`,
};
