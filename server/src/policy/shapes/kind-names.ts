// Names of workloads that a policy misspells. The cluster takes such a policy, and it then misses what it is meant for.
import { CONTROLLERS, KINDS, pluralOf } from '../../kubernetes/kinds';
import { decision, set } from '../../rules/proposals';
import { slipsBetween } from '../../util/spelling';
import type { Value } from '../../yaml/value';
import { InvalidPolicy } from '../reader';
import { comesLater } from './check';
import { checked, type ShapeCheck } from './shape';

/** The rest of the policy still works. */
export class MatchesNothing extends InvalidPolicy {}

const WORKLOADS = ['Pod', ...CONTROLLERS];

/** A shorter name that differs by a letter may be another kind's. */
const LONG_NAME = 7;

function workloadLike(name: string): string | undefined {
  const slips = name.length < LONG_NAME || /[*?]/.test(name) ? 0 : 1;
  const isLike = (known: string): boolean => slipsBetween(name.toLowerCase(), known.toLowerCase()) <= slips;
  return WORKLOADS.find((kind) => isLike(kind) || isLike(pluralOf(kind)));
}

/** `what` says how the field names things. `spell` gives that name for a kind. */
function spelledAs(what: string, spell: (kind: string) => string): ShapeCheck {
  return (field) => {
    // Kyverno takes a version before the name, and all engines a subresource after it. A group with a dot is another's.
    const [, before = '', name = '', after = ''] = /^((?:\w+\/)?v1\/)?(\w+)(\/.*)?$/.exec(field.string ?? '') ?? [];
    const kind = workloadLike(name);
    if (!kind || spell(kind) === name || /^\/v\d/.test(after)) return undefined;
    const meant = `${before}${spell(kind)}${after}`;
    const proposals = [decision(`Change to ${meant}`, set(field, meant))];
    // Kyverno itself accepts `pod` without a word, so that is a warning. It still fails the command.
    const mode = name.toLowerCase() === kind.toLowerCase() && spell(kind) === kind ? 'assumed' : 'enforce';
    return new MatchesNothing(`${name} is not the name of ${what}. Write ${meant}`, field, { proposals, mode });
  };
}

export const KIND = checked(
  'text',
  spelledAs('a kind', (kind) => kind),
);
export const RESOURCE = checked('text', spelledAs('a resource', pluralOf));

/** For a rule that lists API groups under one key, and kinds or resources under another. */
export function inTheirGroups(groupsKey: string, namesKey: string): ShapeCheck {
  return (rule) => {
    const [groups, names] = [rule.get(groupsKey).items, rule.get(namesKey).items];
    const rows = names.map(({ string }) =>
      KINDS.find(({ kind }) => WORKLOADS.includes(kind) && (kind === string || pluralOf(kind) === string)),
    );
    const mayFit = (group: Value): boolean =>
      group.string === undefined ||
      comesLater(group) ||
      /[*.]/.test(group.string) ||
      rows.some((row) => !row || row.groups.includes(group.string ?? ''));
    const [[group], [name], [row]] = [groups, names, rows];
    if (!group || !name || !row || groups.some(mayFit)) return undefined;
    return new MatchesNothing(`the API group of ${name.string} is "${row.groups[0]}"`, group, { missing: true });
  };
}
