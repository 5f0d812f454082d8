import type { Rule } from '../rule';

const example = (labels: string): string => `# A webhook of the cluster demands a team label on every pod.
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: { ${labels} }
spec:
  containers:
    - name: web
      image: registry.example.com/shop/web:4
`;

export const dryRun: Rule = {
  id: 'dry-run',
  group: 'Built-in gates',
  risk: 'low',
  summary: 'The cluster itself was asked, and it refused this workload or its pod, or could not tell.',
  details: `\`podmit dry-run\`, or Dry Run in Cluster in the editor, sends each workload and the Pod that its controller would make to
the API server, which stores neither. That shows what no offline check can know: a webhook that refuses the pod or is
down, a container that an injector adds, or a quota that is used up.

Where Podmit has a finding of its own for the refusal, that finding is shown. Otherwise this one gives the server's words,
on the field or container that they name.

It is a note where the cluster could not tell, and the exit code is then 3: the pod needs a Namespace or an account that the
project has not applied yet, you may not create it, or one of its values is unknown. It is also a note where the cluster
admits a workload that Podmit's own findings would keep out.`,
  fix: `Change what the server's words ask for, and run the dry run again. For a container that an injector adds, change the
injector's settings.`,
  whyNoFix: "only the cluster's own words say what it wants",
  bad: example('app: web'),
  good: example('app: web, team: shop'),
};
