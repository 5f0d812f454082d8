// The cluster snapshot: what `podmit snapshot` has read from a cluster, as a file that can be committed.
import * as v from 'valibot';
import { toNamespace, type Namespace } from '../../kubernetes/namespace';
import { isCore, resourcesOf, type Resource } from '../../kubernetes/resource';
import { CLUSTER_VERSION_PATTERN, PLATFORMS } from '../../kubernetes/standard';
import { isDefined } from '../../util/collections';
import { describeNewerFormat, listOf } from '../../util/words';
import { readDocument, readDocuments } from '../../yaml/document';
import { blockLines } from '../../yaml/edit/print';
import type { DataMap } from '../../yaml/node';
import type { Span } from '../../yaml/span';
import type { ConfigProblem } from '../config/config';
import type { Text, Unread } from '../files/text';
import { printAccounts, readAccounts } from './accounts';
import { damageIn } from './damage';

/** Raise it only together with a way to read the older ones. */
const FORMAT_VERSION = 2;
const HEADER = '# Written by "podmit snapshot". To update it, take the snapshot again.';
const STYLE = { eol: '\n', step: '  ', listStep: '  ', json: false };

const headSchema = v.object({
  version: v.picklist([1, FORMAT_VERSION]),
  serverVersion: v.pipe(v.string(), v.regex(CLUSTER_VERSION_PATTERN)),
  platform: v.picklist(PLATFORMS),
  /** What the user was not allowed to read, as kubectl names it. */
  unread: v.array(v.string()),
  /** Those that match pods, each as `Kind name`. */
  webhooks: v.array(v.string()),
  /** What was looked for besides Namespaces and policies, for `isRecorded`. Format 1 has none of these. */
  recorded: v.optional(
    v.array(
      v.strictObject({
        kind: v.string(),
        namespace: v.optional(v.string()),
        name: v.optional(v.string()),
        selector: v.optional(v.unknown()),
      }),
    ),
  ),
  /** The keys that were looked for among the annotations of each Namespace, besides OpenShift's. */
  namespaceAnnotations: v.optional(v.array(v.string())),
  /** The `ServedApis`. */
  apis: v.optional(v.record(v.string(), v.string())),
});

export type SnapshotHead = Omit<v.InferOutput<typeof headSchema>, 'version'>;

export interface ClusterSnapshot extends Partial<SnapshotHead> {
  readonly file: string;
  /** With one, nothing else is set. */
  readonly problem?: ConfigProblem;
  readonly namespaces: ReadonlyMap<string, Namespace>;
  /** All the other objects: policies, the ConfigMaps that they name, and what engines and admission plugins read. */
  readonly resources: readonly Resource[];
}

/** The platform comes last. A snapshot needs it, so one that is cut off anywhere is seen to be damaged. */
export function printSnapshot({ platform, ...facts }: SnapshotHead, objects: readonly DataMap[]): string {
  const isAccount = ({ apiVersion, kind }: DataMap): boolean => apiVersion === 'v1' && kind === 'ServiceAccount';
  const contents = {
    version: FORMAT_VERSION,
    // This leaves out what is not set.
    ...(JSON.parse(JSON.stringify(facts)) as DataMap),
    resources: objects.filter((object) => !isAccount(object)),
    serviceAccounts: printAccounts(objects.filter(isAccount)),
    platform,
  };
  return [HEADER, ...blockLines(contents, STYLE), ''].join('\n');
}

/** Whether the text is a snapshot of any version, even a damaged one. */
export function looksLikeSnapshot(text: string): boolean {
  return /^serverVersion:/m.test(text) && /^resources:/m.test(text);
}

/** Never throws: a snapshot that cannot be used comes back with its problem. */
export function parseSnapshot(file: string, read: Text | Unread): ClusterSnapshot {
  const broken = (why: string, span: Span = { start: 0, end: 0 }): ClusterSnapshot => ({
    file,
    problem: { span, message: why },
    namespaces: new Map(),
    resources: [],
  });
  const unusable = (why: string, span?: Span): ClusterSnapshot =>
    broken(`This cluster snapshot cannot be used. ${why}. Take it again`, span);
  if ('why' in read) return unusable(read.why);

  const written = readDocuments(read.text).filter(
    ({ root, problem }) => (problem && !problem.isValidYaml) || !root.isUnset,
  );
  const [document = readDocument(''), second] = written;
  const { root, problem } = document;
  const version = root.get('version');
  if ((version.number ?? 0) > FORMAT_VERSION)
    return broken(describeNewerFormat('cluster snapshot', version.number, FORMAT_VERSION), version.focus);
  if (problem && !problem.isValidYaml) return unusable(problem.message, problem);
  if (second) return unusable('It has a second YAML document', second.problem ?? second.root.focus);

  const entries = Object.keys(headSchema.entries).map((key) => [key, root.get(key).toData() ?? undefined] as const);
  const head = v.safeParse(headSchema, Object.fromEntries(entries));
  const list = root.get('resources');
  if (!head.success || list.kind !== 'list') {
    const key = (head.issues && v.getDotPath(head.issues[0])) ?? 'resources';
    const isCutOff = key === 'platform' && root.get(key).isUnset;
    return unusable(
      isCutOff ? 'It is cut off, or its platform is missing' : `Its ${key} is missing or wrong`,
      root.get(key).focus,
    );
  }
  const stray = list.items.find((item) => !resourcesOf({ ...document, root: item })[0]?.name);
  if (stray) return unusable('This is no Kubernetes object with a name', stray.focus);

  const accounts = readAccounts(document);
  if (!Array.isArray(accounts)) return unusable('One of these lines is no ServiceAccount', accounts.focus);

  const all = [...list.items.flatMap((item) => resourcesOf({ ...document, root: item })), ...accounts];
  const damage = damageIn(document, all, read.text.startsWith(HEADER));
  if (damage) return unusable(damage.message, damage);

  const namespaces = all.map((resource) => toNamespace(resource, file)).filter(isDefined);
  const { namespaceAnnotations: onlyAnnotations = [] } = head.output;
  return {
    ...head.output,
    file,
    namespaces: new Map(namespaces.map((namespace) => [namespace.name, { ...namespace, onlyAnnotations }])),
    resources: all.filter((resource) => !isCore(resource, 'Namespace')),
  };
}

/** The APIs that the cluster serves besides the built-in ones, as Helm names them: `a.io/v1` and `a.io/v1/Kind`. */
export function apisIn({ apis = {} }: Partial<SnapshotHead> = {}): string[] {
  return Object.entries(apis).flatMap(([api, kinds]) => [
    api,
    ...(kinds.match(/\S+/g) ?? []).map((kind) => `${api}/${kind}`),
  ]);
}

/** A sentence on what the snapshot lacks, if it lacks anything. */
export function describeUnread({ unread = [] }: Partial<SnapshotHead>): string | undefined {
  if (unread.length === 0) return undefined;
  return `Not in the snapshot, because RBAC refused to show them: ${listOf(unread)}.`;
}

/** A sentence on the cluster's webhooks. Kyverno's are left out, since its policies are evaluated. */
export function describeWebhooks({ webhooks = [] }: Partial<SnapshotHead>, isEditor = false): string | undefined {
  const names = new Set(webhooks.map((webhook) => webhook.replace(/^\w+ /, '')));
  const others = [...names].filter((name) => !name.startsWith('kyverno-'));
  if (others.length === 0) return undefined;
  const command = isEditor ? 'Dry Run in Cluster' : '"podmit dry-run"';
  return `Not evaluated, although they may change or refuse pods: the webhooks of ${listOf(others, 5)}. Run ${command} to ask them.`;
}
