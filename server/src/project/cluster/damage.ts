// Damage to a snapshot that leaves it valid YAML, as from a bad merge or a copy that stopped early.
import { isPolicy, isPolicyKind } from '../../kubernetes/policy-kinds';
import { objectKey, type Resource } from '../../kubernetes/resource';
import type { Document } from '../../yaml/document';
import type { Node, Problem } from '../../yaml/node';
import { shift } from '../../yaml/span';
import type { Path } from '../../yaml/value';

/** What every object of a kind has in a cluster. Any other policy has at least a `spec`. */
const REQUIRED: Readonly<Record<string, Path>> = {
  Namespace: ['metadata', 'labels'],
  ClusterPolicy: ['spec', 'rules'],
  Policy: ['spec', 'rules'],
  ValidatingAdmissionPolicy: ['spec', 'matchConstraints'],
  ValidatingAdmissionPolicyBinding: ['spec', 'validationActions'],
};

/** `isTaken` says that the command wrote the file, so that its objects are as a cluster has them. */
export function damageIn(document: Document, resources: readonly Resource[], isTaken: boolean): Problem | undefined {
  const inTree = damagedKey(document.tree.root);
  if (inTree) return shift(inTree, document.start);

  const seen = new Set<string>();
  for (const resource of resources) {
    const { kind, name, value } = resource;
    const key = objectKey(resource);
    if (seen.has(key)) return { ...value.focus, message: `It has the ${kind} ${name} twice` };
    seen.add(key);
    const required = kind === 'Namespace' && !isTaken ? undefined : requiredOf(resource);
    if (required && value.get(...required).isUnset)
      return { ...value.focus, message: `The ${kind} ${name} is cut off: it has no ${required.join('.')}` };
  }

  // The first snapshots end with their last object, and then with a line break.
  const endsInObject = document.root.keys.at(-1) === 'resources' && resources.length > 0;
  if (!isTaken || !endsInObject || /[\r\n]$/.test(document.text)) return undefined;
  return { start: document.end, end: document.end, message: 'Its last line is cut off' };
}

function requiredOf(resource: Resource): Path | undefined {
  const isEvaluated = isPolicy(resource) && isPolicyKind(resource.kind);
  return isEvaluated || resource.kind === 'Namespace' ? (REQUIRED[resource.kind] ?? ['spec']) : undefined;
}

/** The first key that a map has twice, or that has nothing after it. A snapshot spells out each `null`. */
function damagedKey(node: Node): Problem | undefined {
  const seen = new Set<string>();
  for (const { key, keySpan, value } of node.type === 'map' ? node.pairs : []) {
    if (seen.has(key)) return { ...keySpan, message: `It has the key ${key} twice in one place` };
    if (value.start === value.end) return { ...keySpan, message: `The value of ${key} is cut off` };
    seen.add(key);
  }
  const children = node.type === 'map' ? node.pairs.map(({ value }) => value) : node.type === 'list' ? node.items : [];
  for (const child of children) {
    const damage = damagedKey(child);
    if (damage) return damage;
  }
  return undefined;
}
