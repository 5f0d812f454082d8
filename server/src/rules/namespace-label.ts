import { closest, distance } from 'fastest-levenshtein';
import type { Violation } from '../findings/finding';
import { LABEL_PREFIX, toNamespace } from '../kubernetes/namespace';
import { isPlaceholder, type Resource } from '../kubernetes/resource';
import { isLevel, isVersion, LEVELS } from '../kubernetes/standard';
import type { Value } from '../yaml/value';
import { decision, set, show } from './proposals';
import type { Rule } from './rule';

export const namespaceLabel: Rule = {
  id: 'namespace-label',
  group: 'Manifest',
  summary: 'A Pod Security label of a Namespace has a value that is refused, or a key that does nothing.',
  details: `A level is exactly \`privileged\`, \`baseline\` or \`restricted\`, and a version is \`latest\` or \`v1.N\`.
Anything else gets the Namespace itself refused, and is an error. A misspelt key, or a label written as an annotation,
is accepted and leaves the namespace unprotected: that is a warning, which fails the command only with \`--strict\`.`,
  fix: `Corrects the value or the key where the meaning is plain.`,
  bad: `apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: Restricted`,
  good: `apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: restricted`,
  isAboutForm: true,
  checkResource: (resource) => (toNamespace(resource) ? checkLabels(resource) : []),
};

const KEYS = ['enforce', 'warn', 'audit'].flatMap((mode) => [LABEL_PREFIX + mode, `${LABEL_PREFIX}${mode}-version`]);

function checkLabels({ value }: Resource): Violation[] {
  const labels = value.get('metadata', 'labels').entries.flatMap(([key, field]) => {
    if (!KEYS.includes(key)) return checkKey(key, field);
    return field.isSet && !isPlaceholder(field) ? checkValue(key, field) : [];
  });
  const annotations = value.get('metadata', 'annotations').entries.filter(([key]) => KEYS.includes(key));
  const message = 'Pod Security reads labels, not annotations, so this does nothing. Move it to metadata.labels.';
  return [
    ...labels,
    ...annotations.map(([, field]): Violation => ({
      field,
      span: field.keySpan,
      message,
      mode: 'audit',
      proposals: [],
    })),
  ];
}

function checkValue(key: string, field: Value): Violation[] {
  const forVersion = key.endsWith('-version');
  if (forVersion ? isVersion(field.string) : isLevel(field.string)) return [];
  const text = field.string?.trim().toLowerCase() ?? '';
  const meant = forVersion ? intendedVersion(text) : LEVELS.find((level) => distance(level, text) <= 2);
  const expected = forVersion ? 'latest or v1.N' : 'privileged, baseline or restricted';
  const message = `${key} must be ${expected}, but is ${show(field)}. The API server refuses the Namespace.`;
  return [{ field, message, proposals: meant ? [decision(`Change it to ${meant}`, set(field, meant))] : [] }];
}

function intendedVersion(text: string): string | undefined {
  const minor = /^v?1\.(\d+)(?:\.\d+)?$/.exec(text)?.[1];
  return minor ? `v1.${Number(minor)}` : text === 'latest' ? text : undefined;
}

function checkKey(key: string, field: Value): Violation[] {
  const meant = closest(key.toLowerCase(), KEYS);
  if (distance(key.toLowerCase(), meant) > 3) return [];
  const message = `Pod Security does not know this label, so it does nothing. Did you mean ${meant}?`;
  const fix = decision(`Change the key to ${meant}`, { op: 'rename', path: field.path, to: meant });
  return [{ field, span: field.keySpan, message, mode: 'audit', proposals: [fix] }];
}
