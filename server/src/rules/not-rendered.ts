import type { Rule } from './rule';

export const notRendered: Rule = {
  id: 'not-rendered',
  group: 'Manifest',
  summary: 'A chart or an overlay could not be rendered, so only part of it was checked.',
  details: `Podmit judges a Helm chart or a Kustomize overlay by what it renders to. Without a rendering it still finds explicit
bad values, but cannot tell whether a setting is missing, since a template or a patch may supply it.

The note gives the reason: \`helm\` or \`kustomize\` is not installed, rendering is turned off or the workspace is not
trusted, the tool reported an error or took too long, or the chart or overlay names a URL, a plugin or a path outside the project,
which Podmit never follows. The command then exits with 3, unless \`--no-render\` was given.`,
  fix: `Install the tool, mend the error that it reports, or copy what it needs into the project: run
\`helm dependency build\` for a chart and \`kustomize localize\` for an overlay. For a chart with required values, list a
values file under \`helm:\` in \`.podmit.yaml\`. To check a target that has to reach further, render it yourself and pipe
the result to \`podmit check -\`.`,
  whyNoFix: 'the note says what stops the rendering',
  bad: `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - https://example.com/shop/web.yaml
`,
  good: `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - web.yaml
`,
};
