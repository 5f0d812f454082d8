import type { Rule } from './rule';

export const notRendered: Rule = {
  id: 'not-rendered',
  group: 'Manifest',
  risk: 'low',
  leavesUnchecked: 'target',
  summary: 'A chart, an overlay, a release or an application could not be rendered, so its pods were not all checked.',
  details: `Podmit judges a Helm chart, a Kustomize overlay, and what Flux or Argo CD deploy by what it renders to. Without a
rendering it still finds explicit bad values in the project's own files, but cannot tell whether a setting is missing.

The note gives the reason, such as:

- A chart, a repository or a file from elsewhere has not been fetched, or could not be.
- \`helm\` or \`kustomize\` is not installed, reported an error or took too long.
- Rendering is turned off, or the workspace is not trusted.
- It needs a plugin, a program, Jsonnet, Terraform or the cluster.
- Some of its values are encrypted or in no file, and the others do not get the pod admitted.

The note is on the line at fault, and counts the releases and applications below it. The command then exits with 3, unless \`--no-render\` was given.`,
  fix: `Run \`podmit fetch\`, or Fetch Charts from the lightbulb. Otherwise install the tool, or mend the error that it
reports. For a chart with required values, list a values file under \`helm:\` in \`.podmit.yaml\`. To check what Podmit
cannot render, render it yourself and pipe the result to \`podmit check -\`.

An ignore comment on the note, or on the name of its resource, clears the exit code. The summary still counts it.`,

  whyNoFix: 'the note says what stops the rendering',
  bad: `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - https://example.com/shop.git//deploy?ref=v1
`,
  good: `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - web.yaml
`,
};
