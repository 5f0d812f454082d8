import { closest, distance } from 'fastest-levenshtein';
import { OUTCOMES, type Violation } from '../../findings/finding';
import type { ObjectKind, ObjectsInForce } from '../../kubernetes/cluster-objects';
import { SYSTEM_PRIORITIES } from '../../kubernetes/plugins/scheduling';
import { isPlaceholder } from '../../kubernetes/resource';
import type { Value } from '../../yaml/value';
import type { Rule } from '../rule';

const example = (account: string): string => `apiVersion: v1
kind: ServiceAccount
metadata:
  name: report-runner
---
apiVersion: v1
kind: Pod
metadata:
  name: report
spec:
  serviceAccountName: ${account}
  containers:
    - name: report
      image: report:1.4
`;

interface PodReference {
  readonly kind: ObjectKind;
  /** The first that is set counts. */
  readonly keys: readonly string[];
  /** Every cluster has these. */
  readonly builtIn: readonly string[];
  /** What the API server says. */
  readonly phrase: (name: string) => string;
}

const REFERENCES: readonly PodReference[] = [
  {
    kind: 'ServiceAccount',
    keys: ['serviceAccountName', 'serviceAccount'],
    builtIn: ['default'],
    phrase: (name) => `serviceaccount "${name}" not found`,
  },
  {
    kind: 'PriorityClass',
    keys: ['priorityClassName'],
    builtIn: [...SYSTEM_PRIORITIES.keys()],
    phrase: (name) => `no PriorityClass with name ${name} was found`,
  },
  {
    kind: 'RuntimeClass',
    keys: ['runtimeClassName'],
    builtIn: [],
    phrase: (name) => `RuntimeClass "${name}" not found`,
  },
];

export const missingReference: Rule = {
  id: 'missing-reference',
  group: 'Built-in gates',
  risk: 'low',
  summary: 'A pod names a ServiceAccount, a PriorityClass or a RuntimeClass that is nowhere to be seen.',
  details: `The API server refuses such a pod. With a cluster snapshot that lists the objects of that kind, a name that
neither it nor the project has is a warning. Without one the cluster may well have the object, so there is only a note, and
only where the project has one of nearly that name.

The account \`default\` and the classes \`system-cluster-critical\` and \`system-node-critical\` always exist.`,
  fix: 'None. Correct the name, add the object to the project, or take the snapshot again.',
  whyNoFix: 'another account or class would change what the pod may do',
  bad: example('reports-runner'),
  good: example('report-runner'),
  refusesAtAnyLevel: true,
  checkPod({ spec, standard }, { workload, objects }) {
    // A patch or an overlay may rename either end.
    if (!standard || !workload.complete) return [];
    // OLM creates the accounts of an operator's deployments.
    const isOfOlm = workload.resource.kind === 'ClusterServiceVersion';
    return REFERENCES.filter(({ kind }) => !(isOfOlm && kind === 'ServiceAccount')).flatMap((reference) => {
      const field = reference.keys.map((key) => spec.get(key)).find(({ string }) => string);
      return field && !isPlaceholder(field) ? unmet(reference, field, objects) : [];
    });
  },
};

function unmet({ kind, builtIn, phrase }: PodReference, field: Value, objects: ObjectsInForce): Violation[] {
  const name = field.string ?? '';
  if (builtIn.includes(name) || objects.mayExist(kind, name)) return [];
  const names = objects.all(kind).map((object) => object.name);
  const nearest = names.length > 0 ? closest(name, names) : undefined;
  const isNear = nearest !== undefined && distance(name, nearest) <= (name.length < 4 ? 1 : 2);
  const isListed = objects.isListed(kind);
  if (!isListed && !isNear) return [];
  const where = isListed ? 'Neither the project nor the snapshot has a' : 'The project has no';
  return [
    {
      field,
      message: `${where} ${kind} "${name}".${isNear ? ` Did you mean "${nearest}"?` : ''}`,
      mode: isListed ? 'assumed' : 'note',
      explanation: { outcome: `The cluster ${OUTCOMES.assumed}.`, phrases: [phrase(name)] },
      proposals: [],
    },
  ];
}
