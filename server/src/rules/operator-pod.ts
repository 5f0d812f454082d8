import type { Finding, Proposal, Violation } from '../findings/finding';
import { embeddedIn } from '../kubernetes/operators/facts';
import {
  lackedBy,
  type MadePod,
  type WrittenPart,
  type RestrictedSetting,
  settingOf,
  SETTINGS,
} from '../kubernetes/operators/made-pod';
import type { Workload } from '../kubernetes/workload';
import { groupBy } from '../util/collections';
import { counted, listOf } from '../util/words';
import type { Change } from '../yaml/edit';
import { focusOf } from '../yaml/paths';
import { formatPath, type Value } from '../yaml/value';
import { activeChecks } from './pod-security/checks';
import { NEEDS_NON_ROOT_IMAGE, safeProposal, set } from './proposals';
import type { Demands, PolicyDemand, Rule } from './rule';

const EXAMPLE = `apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: { name: web, namespace: shop }
spec:
  template:
    spec:
      containers:
        - image: registry.example.com/shop/web:1`;

export const operatorPod: Rule = {
  id: 'operator-pod',
  leavesUnchecked: 'pod',
  group: 'Manifest',
  risk: 'low',
  summary:
    'An operator makes a pod from this resource, and the cluster demands more of that pod than the resource shows.',
  details: `The API server accepts the resource and judges only the pod, so a refusal shows late, in the resource's status
or the operator's log. The note names the field to set. What the operator supplies by default gets no note, and nor does
what it supplies by settings that are in the project. [Operators](../pod-security.md#operators) lists both.

Only a level or a policy in mode \`enforce\` raises it. The operator may be set up in ways that Podmit cannot see, so this
is a note. It gives exit code 3.`,
  fix: `The lightbulb adds the missing settings to each container, where the resource has a field for them. It leaves the
pod's own security context alone: Knative refuses one by default, and it would stop the helpers of Argo Workflows.

If the operator is set up outside the project, add its ConfigMap to the project. An ignore comment on the note clears the
exit code.`,
  bad: EXAMPLE,
  good: `${EXAMPLE}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }`,
  checkMadePod(made, { workload, standards, policies, refusedIn }: Demands) {
    const active = new Set<string>(standards.flatMap((standard) => activeChecks(standard, workload.pod)));
    const demanded = SETTINGS.filter(({ check }) => active.has(check));
    const isLimited = active.size > 0;
    return [
      ...ofOwnParts(made, demanded, workload),
      ...ofOtherParts(made, demanded, workload),
      ...(isLimited ? [...ofHostPaths(made), ...ofPatches(made, refusedIn)] : []),
      ...ofPolicies(made, policies, workload),
    ];
  },
};

interface Lack {
  readonly part: WrittenPart;
  readonly settings: readonly RestrictedSetting[];
}

/** One note for all the containers whose settings go in the resource. */
function ofOwnParts(
  made: MadePod,
  demanded: readonly RestrictedSetting[],
  { resource, guessed }: Workload,
): Violation[] {
  const lacks = made.parts.flatMap((part): Lack[] => {
    if (!part.field || lackedBy(part, made, demanded).length === 0) return [];
    // Once the field is set, what the operator would have put there is gone.
    const once = { ...part, fallback: undefined };
    return [{ part: once, settings: lackedBy(once, made, demanded) }];
  });
  const [first] = lacks;
  if (!first) return [];
  const wanted = textOf(demanded.filter((setting) => lacks.some(({ settings }) => settings.includes(setting))));
  const fields = listOf(
    lacks.map(({ part }) => nameOf(part.field, resource.value)),
    2,
  );
  const message = made.operator
    ? `${made.operator} makes a pod from this that restricted may refuse. Set ${wanted} in ${fields}.`
    : `An operator may make a pod from this that restricted refuses. Unless it supplies them, set ${wanted} in ${fields}.`;
  // Podmit does not know which fields an unknown kind takes.
  const proposals = guessed ? [] : proposalFor(lacks, made);
  return [{ ...note(first.part.field, message), span: focusOf(first.part.field), proposals }];
}

/** Half a fix would only break a container that asks for root or privileges. */
function proposalFor(lacks: readonly Lack[], made: MadePod): Proposal[] {
  const asksForMore = ({ part, settings }: Lack): boolean =>
    settingOf(part, ['privileged'])?.boolean === true ||
    settingOf(part, ['capabilities', 'add'])?.strings.some((name) => name !== 'NET_BIND_SERVICE') === true ||
    made.podContexts.some(
      (context) =>
        settingOf(part, ['runAsUser'], context)?.number === 0 ||
        settings.some(({ path }) => path[0] !== 'capabilities' && settingOf(part, path, context) !== undefined),
    );
  if (lacks.some(asksForMore)) return [];
  const changes = lacks.flatMap(({ part, settings }) => settings.map(({ path }) => changeOf(part.field.get(...path))));
  const needsUser = lacks.some(({ settings }) => settings.some(({ check }) => check === 'runAsNonRoot'));
  const title = `Add the settings that restricted asks for${needsUser ? ` (${NEEDS_NON_ROOT_IMAGE})` : ''}`;
  return [safeProposal(title, ...changes)];
}

function changeOf(field: Value): Change {
  if (field.step === 'drop') return { op: 'append', path: field.path, value: 'ALL' };
  return set(field, field.step === 'type' ? 'RuntimeDefault' : field.step === 'runAsNonRoot');
}

/** The containers whose settings are not in the resource get a note on its kind. */
function ofOtherParts(made: MadePod, demanded: readonly RestrictedSetting[], { resource }: Workload): Violation[] {
  const others = made.parts.filter((part) => part.field === undefined);
  return [...groupBy(others, ({ label }) => label).values()].flatMap((same) => {
    const lacked = demanded.filter((setting) => same.some((part) => lackedBy(part, made).includes(setting)));
    if (lacked.length === 0) return [];
    const [{ label, cure = '' }] = same;
    const what =
      lacked.length === SETTINGS.length
        ? 'the settings that restricted asks for'
        : `${textOf(lacked)}, which restricted asks for`;
    return note(resource.value.get('kind'), `${label} are not seen to have ${what}. ${cure}`, label);
  });
}

function ofHostPaths({ operator, hostPaths = [] }: MadePod): Violation[] {
  const message = `${operator} makes a hostPath volume of this, which only the level privileged admits. Use a claim.`;
  return hostPaths.map((field) => note(field, message));
}

function ofPatches({ patches = [] }: MadePod, refusedIn: Demands['refusedIn']): Violation[] {
  return patches.flatMap((field) => {
    const spec = embeddedIn(field);
    const [refused] = refusedIn(spec);
    const why = spec.kind === 'map' ? refused?.message : 'It is a parameter, or is not valid YAML';
    return why ? { ...note(field, `This patch may get the pod refused. ${why}.`), span: field.keySpan } : [];
  });
}

/** One note for each label or annotation that a rule looks for, and one for all the rules that read more of the pod. */
function ofPolicies(made: MadePod, policies: readonly PolicyDemand[], { resource }: Workload): Violation[] {
  const cureFor = ({ path = [] }: PolicyDemand): string => {
    const [top, ...rest] = path;
    const [place] = made.metadata;
    if (top !== 'metadata' || !place || !['labels', 'annotations'].includes(String(rest[0])))
      return `reads parts of the pod that the ${resource.kind} does not show. Check a pod that it has made.`;
    const field = made.metadataElsewhere
      ? `${formatPath(path)} in ${made.metadataElsewhere}`
      : nameOf(place.get(...rest), resource.value);
    return `is not met by the ${rest[0]} that reach the pod. ${made.operator ? `Set ${field}.` : `It looks for ${formatPath(path)}.`}`;
  };
  return Array.from(groupBy(policies, cureFor), ([cure, [first, ...others]]) => {
    const also = others.length > 0 ? `, like ${counted(others.length, 'other rule')},` : '';
    const message = `${made.operator ?? 'An operator'} makes a pod from this, and ${first.label}${also} ${cure}`;
    return { ...note(resource.value.get('kind'), message, first.label), related: first.source };
  });
}

/** `cause` tells apart the notes that are on one field. */
function note(field: Value, message: string, cause?: string): Violation & Pick<Finding, 'cause'> {
  return { field, message, cause, mode: 'note', proposals: [] };
}

function textOf(settings: readonly RestrictedSetting[]): string {
  return settings.map(({ text }) => text).join(', ');
}

function nameOf(field: Value, resource: Value): string {
  return formatPath(field.path.slice(resource.path.length));
}
