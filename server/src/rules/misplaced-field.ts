import { isDeepStrictEqual } from 'node:util';
import { distance } from 'fastest-levenshtein';
import type { Violation, Proposal } from '../findings/finding';
import type { Pod } from '../kubernetes/pod';
import { CAPABILITIES, CONTAINER_SECURITY, HOST_FIELDS, POD_SECURITY, type MapSchema } from '../kubernetes/schema';
import type { Workload } from '../kubernetes/workload';
import type { Value } from '../yaml/value';
import { strayContainers } from './hidden-pod';
import { decision, remove, safeProposal, set } from './proposals';
import type { PodContext, Rule } from './rule';

export const misplacedField: Rule = {
  id: 'misplaced-field',
  group: 'Manifest',
  summary: 'A security setting is at the wrong level, or is misspelt.',
  details: `\`kubectl\` refuses an unknown field. With \`--validate=false\` and in many controllers it is dropped in
silence, so the pod runs without the setting. The pod and its containers both have a \`securityContext\`, but with
different fields: \`allowPrivilegeEscalation\` and \`capabilities\` exist only on containers, \`fsGroup\` only on the pod.

A field in a \`securityContext\` that resembles no known one is a warning, since a newer Kubernetes may have it.

A list of \`containers\` outside the pod spec is reported too, without a fix, when the workload has no pod spec at all.`,
  fix: `Corrects the spelling, or moves the field to where it belongs: from the pod to each container that does not set
it. A move, and a spelling that differs only in letter case, are also applied in bulk, unless the setting would
loosen the pod once it counts.`,
  bad: `apiVersion: v1
kind: Pod
metadata: { name: web }
spec:
  securityContext:
    allowPrivilegeEscalation: false
  containers:
    - name: web
      image: web:1`,
  good: `apiVersion: v1
kind: Pod
metadata: { name: web }
spec:
  containers:
    - name: web
      image: web:1
      securityContext:
        allowPrivilegeEscalation: false`,
  malformed: true,
  isAboutForm: true,
  checkResource: strayContainers,
  checkPod: misplacedFields,
};

const CONSEQUENCE = 'kubectl refuses it here, and other tools drop it.';
const BUILT_IN_GROUPS = ['', 'apps', 'batch', 'extensions'];

interface RightPlace {
  /** As in "belongs in …". */
  readonly place: string;
  readonly targets: readonly Value[];
}

function misplacedFields(pod: Pod, { workload, typed }: PodContext): Violation[] {
  const containerAt = new Map(pod.containers.map(({ value }) => [value.span.start, value]));
  const inside = typed.flatMap(({ value, schema }) => {
    if (typeof schema === 'string' || 'items' in schema) return [];
    const owner = schema === CONTAINER_SECURITY || schema === POD_SECURITY ? value.parent : value;
    const container = owner && containerAt.has(owner.span.start) ? owner : undefined;
    const canStray = container !== undefined || owner === pod.spec;
    return value.keys
      .filter((key) => !schema.fields.has(key) && !key.startsWith('$') && value.get(key).kind !== 'unknown')
      .flatMap((key) => check(value.get(key), schema, canStray ? rightPlaceOf(key, pod, container) : undefined));
  });
  return [...inside, ...abovePodSpec(workload, pod)];
}

function check(field: Value, schema: MapSchema, rightPlace: RightPlace | undefined): Violation[] {
  const key = String(field.step);
  if (rightPlace) return [moved(field, rightPlace)];
  const meant = [...schema.fields.keys()].find((known) => resembles(key, known, schema.closed));
  const span = field.keySpan;
  if (meant) {
    // Any other near miss may mean something else, even the opposite: `unprivileged` is two letters from `privileged`.
    const propose = key.toLowerCase() === meant.toLowerCase() ? safeProposal : decision;
    const rename = propose(`Change ${key} to ${meant}`, { op: 'rename', path: field.path, to: meant });
    const fix = field.parent?.get(meant).kind === 'absent' ? rename : decision(`Remove ${key}`, remove(field));
    return [
      { field, span, message: `There is no field ${key}. Did you mean ${meant}? ${CONSEQUENCE}`, proposals: [fix] },
    ];
  }
  if (!schema.closed || field.parent?.keys.length === 0) return [];
  const message = `Kubernetes 1.34 has no field ${JSON.stringify(key)} here. ${CONSEQUENCE}`;
  return [{ field, span, message, mode: 'assumed', proposals: [decision(`Remove ${key}`, remove(field))] }];
}

/** Where not all fields are listed, a short name that is merely close may well be a real one: `hostIP`, `hostIPC`. */
function resembles(key: string, known: string, closed: boolean): boolean {
  const slack = known.length >= (closed ? 8 : 14) ? 2 : closed ? 1 : 0;
  return Math.abs(key.length - known.length) <= slack && distance(key.toLowerCase(), known.toLowerCase()) <= slack;
}

/** Where a key belongs that was written on the pod or, with `container`, on that container. */
function rightPlaceOf(key: string, pod: Pod, container: Value | undefined): RightPlace | undefined {
  const containers = container ? [container] : pod.containers.map(({ value }) => value);
  const whose = container ? "the container's" : "each container's";
  const onContainers = (...path: string[]): RightPlace => ({
    place: `${whose} ${path.join('.')}`,
    targets: containers.map((value) => value.get(...path, key)),
  });
  if (HOST_FIELDS.includes(key)) return { place: "the pod's spec", targets: [pod.spec.get(key)] };
  if (CAPABILITIES.fields.has(key)) return onContainers('securityContext', 'capabilities');
  if (CONTAINER_SECURITY.fields.has(key) && (container || !POD_SECURITY.fields.has(key)))
    return onContainers('securityContext');
  if (!POD_SECURITY.fields.has(key)) return undefined;
  return { place: "the pod's securityContext", targets: [pod.securityContext.get(key)] };
}

/** A `securityContext` on the Deployment's own spec, or beside the template's. */
function abovePodSpec({ resource }: Workload, pod: Pod): Violation[] {
  if (!BUILT_IN_GROUPS.includes(resource.group ?? '') || resource.document.templated) return [];
  const found: Violation[] = [];
  for (let level = pod.spec.parent; level; level = level === resource.value ? undefined : level.parent) {
    for (const key of level.keys.filter((name) => name === 'securityContext' || HOST_FIELDS.includes(name))) {
      found.push(moved(level.get(key), { place: "the pod's spec", targets: [pod.spec.get(key)] }));
    }
  }
  return found;
}

function moved(field: Value, rightPlace: RightPlace): Violation {
  const message = `${field.step} belongs in ${rightPlace.place}. ${CONSEQUENCE}`;
  return { field, span: field.keySpan, message, proposals: moveProposals(field, rightPlace) };
}

function moveProposals(field: Value, { place, targets }: RightPlace): Proposal[] {
  const data = field.toData();
  if (data === undefined || targets.length === 0) return [];
  const vacant = targets.filter((target) => target.isUnset);
  if (vacant.length === 0 && !targets.every((target) => isDeepStrictEqual(target.toData(), data))) {
    return [decision(`Remove ${field.step} (${place} has another value)`, remove(field))];
  }
  return [safeProposal(`Move ${field.step} to ${place}`, remove(field), ...vacant.map((target) => set(target, data)))];
}
