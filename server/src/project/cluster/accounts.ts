// A cluster may have thousands of ServiceAccounts, so a snapshot has just one line for each, below its namespace:
// `builder pullSecret=registry automount=false`. Those of a namespace are one text, which is quicker to parse than a list.
import { type Resource, resourcesOf } from '../../kubernetes/resource';
import { attempt } from '../../util/attempt';
import { groupBy } from '../../util/collections';
import { listAt, nodeOf, stringAt } from '../../yaml/data';
import { type Document, placedAt } from '../../yaml/document';
import type { DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';

const LINE = /^([^\s=]+)((?: pullSecret=\S+)*)(?: automount=(true|false))?$/;

export function printAccounts(accounts: readonly DataMap[]): DataMap {
  const byNamespace = groupBy(accounts, (account) => stringAt(account, 'metadata', 'namespace') ?? '');
  return Object.fromEntries(Array.from(byNamespace, ([namespace, own]) => [namespace, own.map(lineOf).join('\n')]));
}

function lineOf(account: DataMap): string {
  const automount = account.automountServiceAccountToken;
  const pullSecrets = listAt(account, 'imagePullSecrets').flatMap((secret) => stringAt(secret, 'name') || []);
  return [
    stringAt(account, 'metadata', 'name'),
    // The API server takes any text for the name of a pull secret.
    ...pullSecrets.map((name) => `pullSecret=${encodeURIComponent(name)}`),
    ...(typeof automount === 'boolean' ? [`automount=${automount}`] : []),
  ].join(' ');
}

/** As ordinary objects, each placed at its line. Where a namespace has any other line, it gives that namespace's text. */
export function readAccounts({ root, text, start }: Document): Resource[] | Value {
  const accounts: Resource[] = [];
  for (const [namespace, lines] of root.get('serviceAccounts').entries) {
    let offset = lines.span.start - start;
    for (const line of (lines.string ?? '').trimEnd().split('\n')) {
      const account = attempt(() => accountIn(line, namespace))?.value;
      if (!account) return lines;
      offset = Math.max(offset, text.indexOf(line, offset));
      const tree = { text: '', root: nodeOf(account), templated: false, comments: [], aliases: [] };
      accounts.push(...resourcesOf(placedAt({ tree, text: '' }, start + offset)));
      offset += line.length;
    }
  }
  return accounts;
}

function accountIn(line: string, namespace: string): DataMap | undefined {
  const [, name, secrets = '', automount] = LINE.exec(line) ?? [];
  if (name === undefined) return undefined;
  const pullSecrets = secrets.split(' pullSecret=').slice(1);
  return {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name, namespace },
    ...(secrets && { imagePullSecrets: pullSecrets.map((secret) => ({ name: decodeURIComponent(secret) })) }),
    ...(automount && { automountServiceAccountToken: automount === 'true' }),
  };
}
