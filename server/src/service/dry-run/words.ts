// Reads the API server's words: why it could not tell, what it found missing, and which field it means.
import { type Finding, isNote } from '../../findings/finding';
import { CONTAINER_LISTS } from '../../kubernetes/pod';
import type { Resource } from '../../kubernetes/resource';
import type { Workload } from '../../kubernetes/workload';
import { type ClusterReply, NO_ANSWER } from '../../project/cluster/kubectl';
import { findRule, isMalformed } from '../../rules';
import { leavesOf, nearestWritten } from '../../yaml/paths';
import type { Value } from '../../yaml/value';

export type ClusterFailure = Exclude<ClusterReply, { object: object }>;

/** Each pattern starts at the beginning, where a webhook's own words never stand. */
const FORBIDDEN = String.raw`^\S+(?: "[^"]*")? is forbidden: `;
const DENIED = new RegExp(`${FORBIDDEN}User ".*?" cannot `);
const QUOTA = new RegExp(`${FORBIDDEN}exceeded quota: .*?, requested: (\\S+), used: \\S+, limited: (\\S+)`);
const NO_DRY_RUN = /^admission webhook "[^"]*" does not support dry run/;
const PASSING_REASONS = [NO_ANSWER, 'Timeout', 'ServerTimeout', 'TooManyRequests', 'ServiceUnavailable', 'Conflict'];
const FROM_ADMISSION = /admission webhook "|failed calling webhook "|ValidatingAdmissionPolicy '/;

/** What a pod refers to, with the words for its absence and the field that names it. */
const REFERENCES = [
  { kind: 'Namespace', words: /^namespaces "(.*)" not found/ },
  {
    kind: 'ServiceAccount',
    words: new RegExp(`${FORBIDDEN}error looking up service account [^/]*/([^:]*): .* not found`),
    field: 'serviceAccountName',
  },
  {
    kind: 'PriorityClass',
    words: new RegExp(`${FORBIDDEN}no PriorityClass with name (\\S*) was found`),
    field: 'priorityClassName',
  },
  {
    kind: 'RuntimeClass',
    words: new RegExp(`${FORBIDDEN}pod rejected: RuntimeClass "(.*)" not found`),
    field: 'runtimeClassName',
  },
];

/** As the API server prints a path, and as Kyverno does. */
const FIELD_PATH =
  /(?<=^|[^\w.-]|struct field \w*\.)(?:spec|metadata)(?:\.[A-Za-z]\w*|\[[^\]\s]+\])+|(?<=path )\/(?:spec|metadata)\/[\w/]+/g;
/** Such as `containers "a", "b"`, `container <a>` or a quota's `for: a,b`. */
const CONTAINER_NAMES = /\b(?:[Cc]ontainers?|for:) ((?:["'<]?[a-z\d][a-z\d-]*["'>]?(?:, ?)?)+)/g;

/** How the built-in plugins word what these rules find. */
const WORDS_OF_RULES: Readonly<Record<string, RegExp>> = {
  'limit-range':
    /usage per (?:Container|Pod|PersistentVolumeClaim)|limit to request ratio|must be less than or equal to \w+ limit/,
  'resource-quota': /(?:exceeded|failed) quota: /,
  scc: /unable to validate against any security context constraint/,
};
const MALFORMED = / is invalid|strict decoding error|cannot be handled as|cannot unmarshal/;
/** Each is followed by its details in brackets. */
const POD_SECURITY_REASONS = /(?<=violates PodSecurity "[^"]+": |\), )[^(),"]+(?= \()/g;

/** A webhook or a policy may give any reason for its refusal, so then the reason means nothing. */
export function failedFor(wanted: string, { reason, message }: ClusterFailure): boolean {
  return reason === wanted && !FROM_ADMISSION.test(message);
}

export function isDenied({ message }: ClusterFailure): boolean {
  return DENIED.test(message);
}

/** Whether the server could not read a label or an annotation, because it is no text. */
export function isUndecoded(message: string): boolean {
  return /^[^:]* cannot be handled as [^:]*: json: cannot unmarshal \w+ into Go struct field \S*(?:[lL]abels|annotations)\b/.test(
    message,
  );
}

/** The labels and annotations that YAML reads as a boolean or a number. */
export function unquotedIn({ value }: Resource): Value[] {
  const isInTextMap = ({ parent }: Value): boolean =>
    ['labels', 'matchLabels', 'annotations'].includes(String(parent?.step));
  return leavesOf(value).filter((leaf) => leaf.string === undefined && isInTextMap(leaf));
}

/** A clause, if the failure says nothing of the workload. */
export function whyNoVerdict(failure: ClusterFailure): string | undefined {
  const { reason, message } = failure;
  if (isDenied(failure)) return 'you are not allowed to try it';
  if (NO_DRY_RUN.test(message)) return 'a webhook takes no dry run';
  if (FROM_ADMISSION.test(message)) return undefined;
  const isOfServer = PASSING_REASONS.includes(reason) || /^(?:Internal error occurred: )?etcdserver:/.test(message);
  return isOfServer ? 'the cluster gave no verdict' : undefined;
}

/** An update that is refused comes with a whole template, or with a diff that shows the live pod's values. */
export function withoutDumps(message: string): string {
  return message
    .replace(/(?<=Invalid value: )[&\w.]*\{.{200,}?\}(?=: )/g, '{…}')
    .replace(/\n(?:\s*core\.PodSpec\{|@@ )[^]*/, '');
}

export function missingIn(message: string): { kind: string; name: string; field?: string } | undefined {
  return REFERENCES.flatMap(({ words, ...reference }) => {
    const name = words.exec(message)?.[1];
    return name === undefined ? [] : { ...reference, name };
  })[0];
}

/** What one pod asks of a quota that has no room for it, and that quota's limits. */
export function exceededIn(message: string): Record<'requested' | 'limited', Record<string, string>> | undefined {
  const [, requested, limited] = QUOTA.exec(message) ?? [];
  const amounts = (list: string): Record<string, string> =>
    Object.fromEntries(list.split(',').map((entry) => entry.split('=') as [string, string]));
  return requested && limited ? { requested: amounts(requested), limited: amounts(limited) } : undefined;
}

function containersNamedIn(message: string): string[] {
  return [...message.matchAll(CONTAINER_NAMES)].flatMap(([, list = '']) => list.match(/[a-z\d-]+/g) ?? []);
}

/** The field of the workload that the words are about, if they show one. */
export function fieldNamedIn(message: string, { resource, pod }: Workload, isAboutPod: boolean): Value | undefined {
  if (isUndecoded(message)) return unquotedIn(resource)[0];
  const missing = missingIn(message);
  if (missing) return missing.field ? pod?.spec.get(missing.field) : resource.value.get('metadata', 'namespace');

  const top = isAboutPod ? pod?.spec.parent : resource.value;
  const atPaths = (message.match(FIELD_PATH) ?? []).flatMap((written) => {
    const steps = written.match(/(?<=\[)[^\]]+|[^./[\]]+/g) ?? [];
    const value = top?.get(...steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)));
    // A path into a container that an injector has added leads to nothing that the user wrote.
    return value && !CONTAINER_LISTS.includes(String(nearestWritten(value).step)) ? value : [];
  });
  const containers = pod?.containers ?? [];
  const named = containersNamedIn(message).flatMap((name) => containers.find((one) => one.name === name)?.value ?? []);
  const words = new Set(message.split(/[\s"'<>,;()[\]]+/).map((word) => word.replace(/[.:]$/, '')));
  const images = containers
    .map(({ value }) => value.get('image'))
    .filter(({ string = '' }) => /[/:]/.test(string) && words.has(string));
  const amounts = Object.keys(exceededIn(message)?.requested ?? {}).flatMap((key) => {
    const [, list = 'requests', name = ''] = /^(?:(requests|limits)\.)?(.*)/.exec(key) ?? [];
    return containers.map(({ value }) => value.get('resources', list, name)).filter(({ isSet }) => isSet);
  });
  return [...atPaths, ...images, ...named.map((container) => container.get('name')), ...amounts][0];
}

/** Whether the words tell of what one of Podmit's own findings says. */
export function isSaidBy(message: string, finding: Finding): boolean {
  const { rule, explanation: { policy, phrases = [] } = {}, field } = finding;
  if (policy !== undefined) return !isNote(finding) && message.split(/[^\w.-]+/).includes(policy);
  if (rule === 'missing-reference') return field?.string !== undefined && missingIn(message)?.name === field.string;
  if (isNote(finding)) return false;
  if (findRule(rule)?.checks)
    return podSecurityReasonsIn(message).some((reason) => phrases.some((phrase) => reason.startsWith(phrase)));
  const key = field?.path.findLast((step) => typeof step === 'string');
  if (isMalformed(finding)) return MALFORMED.test(message) && key !== undefined && message.includes(key);
  return WORDS_OF_RULES[rule]?.test(message) === true;
}

/** False if Pod Security also refuses something that these findings lack, such as an injected container. */
export function isAboutOwnPod(message: string, { pod }: Workload, findings: readonly Finding[]): boolean {
  const reasons = podSecurityReasonsIn(message);
  const phrases = findings.flatMap(({ explanation }) => explanation?.phrases ?? []);
  const names = new Set(pod?.containers.map(({ name }) => name));
  const quoted = containersNamedIn(message).filter((name) => message.includes(`"${name}"`));
  return (
    reasons.every((reason) => phrases.some((phrase) => reason.startsWith(phrase))) &&
    (reasons.length === 0 || quoted.every((name) => names.has(name)))
  );
}

function podSecurityReasonsIn(message: string): string[] {
  return message.includes('violates PodSecurity') ? (message.match(POD_SECURITY_REASONS) ?? []) : [];
}
