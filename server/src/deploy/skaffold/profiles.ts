// A Skaffold config with one of its profiles applied. Each value still knows its line.
import type { Data } from '../../yaml/node';
import { stepsOfPointer } from '../../yaml/paths';
import type { Path } from '../../yaml/value';
import { placeOf, textOf, type Written } from '../listed/written';
import { NotRendered } from '../not-rendered';
import { below, itemsBelow } from '../origin';

/** A value, with the children that it has once a profile is applied. */
export class SkaffoldValue {
  private changed?: [key: string, child: SkaffoldValue][];

  constructor(readonly written: Written) {}

  /** The keys of a list are empty. */
  get entries(): [key: string, child: SkaffoldValue][] {
    const { written } = this;
    return (this.changed ??= [
      ...written.value.keys.map((key): [string, SkaffoldValue] => [key, new SkaffoldValue(below(written, key))]),
      ...itemsBelow(written).map((item): [string, SkaffoldValue] => ['', new SkaffoldValue(item)]),
    ]);
  }

  get children(): SkaffoldValue[] {
    return this.entries.map(([, child]) => child);
  }

  get text(): string {
    return textOf(this.written);
  }

  get data(): Data {
    const { kind, scalar = null } = this.written.value;
    if (kind === 'list') return this.children.map(({ data }) => data);
    return kind === 'map' ? Object.fromEntries(this.entries.map(([key, { data }]) => [key, data])) : scalar;
  }

  /** Nothing for what is not set. */
  get(...[step, ...rest]: string[]): SkaffoldValue | undefined {
    if (step === undefined) return this.written.value.isSet ? this : undefined;
    return this.children[this.indexOf(step)]?.get(...rest);
  }

  /** Where a value below it is written, or would be. */
  writtenAt([step, ...rest]: Path): Written {
    if (step === undefined) return this.written;
    return this.children[this.indexOf(String(step))]?.writtenAt(rest) ?? below(this.written, step, ...rest);
  }

  /** Whether there was such a place. Without `child`, the one that is there is removed. */
  put(step: string, child: SkaffoldValue | undefined, mode: 'add' | 'replace'): boolean {
    const isList = this.written.value.kind === 'list';
    const index = this.indexOf(step);
    const isThere = index >= 0 && index < this.entries.length;
    if (!isThere && mode === 'replace') return false;
    const added: [string, SkaffoldValue][] = child ? [[isList ? '' : step, child]] : [];
    this.entries.splice(isThere ? index : Infinity, isList && mode === 'add' ? 0 : 1, ...added);
    return true;
  }

  private indexOf(step: string): number {
    if (this.written.value.kind !== 'list') return this.entries.findIndex(([key]) => key === step);
    return /^\d+$/.test(step) ? Number(step) : -1;
  }
}

/** What a profile has under `manifests` or `deploy` replaces that key whole, and then come its patches. Throws `NotRendered`. */
export function withProfile(top: Written, profile: Written): SkaffoldValue {
  const config = new SkaffoldValue(top);
  for (const section of ['manifests', 'deploy']) {
    const own = config.get(section);
    const given = new SkaffoldValue(below(profile, section));
    const set = given.entries.filter(([, { written, children }]) =>
      written.value.kind === 'list' ? children.length > 0 : written.value.isSet,
    );
    if (own) for (const [key, child] of set) own.put(key, child, 'add');
    else config.put(section, given, 'add');
  }
  for (const patch of itemsBelow(profile, 'patches')) {
    // Skaffold fills in defaults that Podmit lacks, and only these two sections bear on pods.
    if (!/^\/(?:manifests|deploy)\b/.test(textOf(below(patch, 'path'))) || isApplied(config, patch)) continue;
    const reason = `a patch of its profile ${textOf(below(profile, 'name'))} has a path that is not there`;
    throw new NotRendered(reason, placeOf(below(patch, 'path')), 'Correct the path.');
  }
  return config;
}

function isApplied(config: SkaffoldValue, patch: Written): boolean {
  const stepsOf = (key: string): string[] => stepsOfPointer(textOf(below(patch, key)));
  const put = (steps: readonly string[], child: SkaffoldValue | undefined, mode: 'add' | 'replace'): boolean =>
    config.get(...steps.slice(0, -1))?.put(steps.at(-1) ?? '', child, mode) ?? false;
  const op = textOf(below(patch, 'op')) || 'replace';
  if (op === 'test') return true;
  if (op === 'remove') return put(stepsOf('path'), undefined, 'replace');
  if (op === 'add' || op === 'replace') return put(stepsOf('path'), new SkaffoldValue(below(patch, 'value')), op);
  const moved = config.get(...stepsOf('from'));
  if (op === 'move') put(stepsOf('from'), undefined, 'replace');
  return moved !== undefined && put(stepsOf('path'), moved, 'add');
}
