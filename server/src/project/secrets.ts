// Which texts must not be shown, because they came from a Secret.
import type { Resource } from '../kubernetes/resource';
import { RULES } from '../rules';
import { rulePage } from '../rules/page';
import { folded, type Secrets } from '../util/mask';
import { lazy } from '../util/memo';
import { readDocuments } from '../yaml/document';
import type { Data } from '../yaml/node';

/** A value is also shown in parts: the host of an image, the alias in a line, or what lies between two escapes. */
const NAME = /[\p{L}\p{N}]+(?:[._+-]+[\p{L}\p{N}]+)*/gu;
const WORD = /[\p{L}\p{N}]+/gu;
/** A word of this length that lies within a value was cut from it. A shorter one may be there by chance. */
const MIN_CUTTING = 6;
/** Up to three characters, a port, a user ID or a version. */
const TOO_PLAIN = /^(?:.{0,3}|\d{1,5}|v?\d{1,3}(?:\.\d{1,3}){1,2})$/s;
const COMMON = 'true false null none http https docker.io library latest localhost DaemonSet StatefulSet CronJob';

/** Podmit's own words, such as "RuntimeDefault". To mask one would garble a message, and give the value away. */
const vocabulary = lazy(() => new Set(partsOf(folded([COMMON, ...RULES.map(rulePage)].join('\n')))));

/** Argo CD copies these from the Secret of a cluster into Applications, and findings name the cluster by them. */
const NAMES_OF_CLUSTER = ['name', 'server', 'project'];

/** The decoded entries of a resource, if it is a Secret. */
export function contentsOfSecret({ kind, value }: Resource): string[] {
  if (kind !== 'Secret') return [];
  const isCluster = value.get('metadata', 'labels', 'argocd.argoproj.io/secret-type').string === 'cluster';
  const entriesOf = (field: string): string[] =>
    value
      .get(field)
      .entries.filter(([key]) => !(isCluster && NAMES_OF_CLUSTER.includes(key)))
      .map(([, { scalar }]) => String(scalar ?? ''));
  return [...entriesOf('data').map((text) => Buffer.from(text, 'base64').toString()), ...entriesOf('stringData')];
}

/**
 * What must be masked of these contents of Secrets. With `shown`, only what that text holds. What `publicText` holds
 * too, such as an application's name, is no secret.
 */
export function secretsOf(contents: readonly string[], shown?: string, publicText = ''): Secrets {
  const values = contents.flatMap(valuesIn);
  const wholes = [...contents, ...values].flatMap((text) => [text.trim(), Buffer.from(text).toString('base64')]);
  const allValues = folded(values.join('\n'));
  const output = shown === undefined ? undefined : folded(shown);
  const cuttings = [...new Set(output?.match(WORD))].filter(
    (word) => word.length >= MIN_CUTTING && allValues.includes(word),
  );
  const known = folded(publicText);
  return [...new Set([...wholes.map(folded), ...partsOf(allValues), ...cuttings])]
    .filter((text) => !TOO_PLAIN.test(text) && !vocabulary().has(text))
    .filter((text) => (output?.includes(text) ?? true) && !known.includes(text));
}

/** Of a file of values, the keys are the chart's. Any other text is one value. */
function valuesIn(content: string): string[] {
  const documents = readDocuments(content);
  const data = documents.map(({ root, problem }) => (problem || root.kind !== 'map' ? undefined : root.toData()));
  return data.length > 0 && data.every((one) => one !== undefined) ? data.flatMap(scalarsIn) : [content];
}

function scalarsIn(data: Data): string[] {
  return typeof data === 'object' && data !== null ? Object.values(data).flatMap(scalarsIn) : [String(data)];
}

function partsOf(text: string): string[] {
  return [...(text.match(NAME) ?? []), ...(text.match(WORD) ?? [])];
}
