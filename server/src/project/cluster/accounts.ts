// A cluster may have thousands of ServiceAccounts, so a snapshot has just one line for each, below its namespace:
// `builder pullSecret=registry automount=false`.
import { type Resource, resourcesOf } from '../../kubernetes/resource';
import { attempt } from '../../util/attempt';
import { groupBy } from '../../util/collections';
import { listAt, nodeOf, stringAt } from '../../yaml/data';
import { placedAt } from '../../yaml/document';
import type { DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';

const LINE = /^([^\s=]+)((?: pullSecret=\S+)*)(?: automount=(true|false))?$/;

export function printAccounts(accounts: readonly DataMap[]): DataMap {
  const byNamespace = groupBy(accounts, (account) => stringAt(account, 'metadata', 'namespace') ?? '');
  return Object.fromEntries(Array.from(byNamespace, ([namespace, own]) => [namespace, own.map(lineOf)]));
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

/** As ordinary objects, each placed at its line. Gives the first value that is no such line instead, if there is one. */
export function readAccounts(byNamespace: Value): Resource[] | Value {
  const accounts: Resource[] = [];
  for (const [namespace, lines] of byNamespace.entries) {
    if (lines.kind !== 'list') return lines;
    for (const line of lines.items) {
      const account = attempt(() => accountIn(line.string ?? '', namespace))?.value;
      if (!account) return line;
      const tree = { text: '', root: nodeOf(account), templated: false, comments: [], aliases: [] };
      accounts.push(...resourcesOf(placedAt({ tree, text: '' }, line.span.start)));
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
