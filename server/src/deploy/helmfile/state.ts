// A helmfile as Helmfile loads it for one environment: part by part, each on top of its bases.
import path from 'node:path';
import { isTemplateName } from '../../project/files/paths';
import { mapStrings } from '../../yaml/data';
import type { Span } from '../../yaml/span';
import { dataOf, placeOf, textOf, type Written } from '../listed/written';
import { NotRendered } from '../not-rendered';
import { below, itemsBelow } from '../origin';
import type { Reader, TemplateScope, ValuesLayer } from './reader';
import { PIPE_HELMFILE } from './translate';

const PART_SEPARATOR = /\r?\n---\r?\n/g;

/** The values of each top-level key, the strongest last. */
export class Fields {
  constructor(private readonly byKey: ReadonlyMap<string, readonly Written[]> = new Map()) {}

  static of(top: Written): Fields {
    return new Fields(new Map(top.value.keys.map((key) => [key, [below(top, key)]])));
  }

  /** The lists of a base are added to, and those of an earlier part are replaced. */
  with(later: Fields, lists: 'add' | 'replace'): Fields {
    const byKey = new Map(this.byKey);
    for (const [key, values] of later.byKey) {
      const replaces = lists === 'replace' && later.items(key).length > 0;
      byKey.set(key, [...(replaces ? [] : this.all(key)), ...values]);
    }
    return new Fields(byKey);
  }

  only(keys: readonly string[]): Fields {
    return new Fields(new Map([...this.byKey].filter(([key]) => keys.includes(key))));
  }

  all(key: string, ...steps: string[]): Written[] {
    return (this.byKey.get(key) ?? [])
      .map((one) => below(one, ...steps))
      .filter(({ value }) => value.kind !== 'absent');
  }

  last(key: string, ...steps: string[]): Written | undefined {
    return this.all(key, ...steps).findLast(({ value }) => value.isSet);
  }

  items(key: string, ...steps: string[]): Written[] {
    return this.all(key, ...steps).flatMap((one) => itemsBelow(one));
  }
}

export interface HelmfileState extends TemplateScope {
  readonly file: string;
  readonly folder: string;
  readonly top: Fields;
}

export interface StateRequest {
  readonly environment: string;
  /** The values that the helmfile above gives. */
  readonly overrides: readonly ValuesLayer[];
  /** Those of its environment, where it passes them on. */
  readonly inherited?: readonly ValuesLayer[];
  /** Gets the names of the environments that it defines, even if it then fails. */
  readonly defined: Set<string>;
}

/** The values of the environment, and the helmfile's own, which are weaker whichever part has them. */
interface Values {
  readonly defaults: readonly ValuesLayer[];
  readonly own: readonly ValuesLayer[];
}

/** Rejects with `NotRendered`. */
export async function loadState(file: string, request: StateRequest, reader: Reader): Promise<HelmfileState> {
  const { environment, overrides, inherited = [], defined } = request;
  const folder = path.dirname(file);
  const scopeOf = ({ defaults, own }: Values): TemplateScope => ({ environment, layers: [...defaults, ...own] });

  const load = async (current: string, start: Values): Promise<{ top: Fields; values: Values }> => {
    let top = new Fields();
    let values = start;
    for (const read of partsOf(current, folder, reader)) {
      const before = { ...values, own: [...values.own, ...overrides] };
      const own = (await read(scopeOf(before))).reduce((all, one) => all.with(Fields.of(one), 'add'), new Fields());
      let part = new Fields();
      for (const base of own.items('bases')) {
        if (current !== file)
          throw new NotRendered('a base has bases of its own', placeOf(base), 'Name them all in the helmfile.');
        for (const found of reader.find(textOf(base), base, folder))
          part = part.with((await load(found, before)).top, 'add');
      }
      part = part.with(own, 'add');
      for (const name of part.all('environments').flatMap(({ value }) => value.keys)) defined.add(name);
      const defaults = await layersOf(part.items('values'), { folder, scope: scopeOf(before) }, reader);
      const added = await environmentLayers(part, folder, scopeOf(before), reader);
      values = { defaults: [...before.defaults, ...defaults], own: [...before.own, ...added] };
      top = top.with(part, 'replace');
    }
    return { top, values };
  };
  const { top, values } = await load(file, { defaults: [], own: inherited });
  return { ...scopeOf(values), file, folder, top };
}

/** Each part is read with the values of those before it. Before version 1, a helmfile of any name was a template. */
function partsOf(file: string, folder: string, reader: Reader): ((scope: TemplateScope) => Promise<Written[]>)[] {
  const { sources } = reader.context;
  const text = sources.text(file) ?? '';
  const isOldTemplate = text.includes('{{') && sources.documents(file).some((one) => one.templated || one.problem);
  const separators = [...text.matchAll(PART_SEPARATOR)];
  const starts = [0, ...separators.map(({ 0: separator, index }) => index + separator.length)];
  const parts = starts.map((start, index): Span => ({ start, end: separators[index]?.index ?? text.length }));
  return parts.map((part) => async (scope) => {
    if (isTemplateName(file) || isOldTemplate) return reader.readTemplate(file, folder, scope, part);
    const isInPart = ({ value: { span } }: Written): boolean => part.start <= span.start && span.start <= part.end;
    return (await reader.read(file, scope)).filter(isInPart);
  });
}

async function environmentLayers(
  part: Fields,
  folder: string,
  scope: TemplateScope,
  reader: Reader,
): Promise<ValuesLayer[]> {
  const setting = (key: string): string => textOf(part.last('environments', scope.environment, key) ?? part.last(key));
  const mayLack = mayLackFiles(setting('missingFileHandler'));
  const listed = part.items('environments', scope.environment, 'values');
  const layers = await layersOf(listed, { folder, scope, mayLack }, reader);
  if (setting('mergeStrategy') === 'fallback') layers.reverse();

  const { sources, unknowns } = reader.context;
  for (const entry of part.items('environments', scope.environment, 'secrets')) {
    const name = textOf(entry);
    const found = sources.guard.resolve(folder, name);
    const cure = `Move what the pods depend on to the environment's values, or ${PIPE_HELMFILE}.`;
    if (found.kind !== 'file') {
      const reason = `a template asks for a value that may be among the secrets of ${name}`;
      reader.unseenSecrets.set(path.join(folder, name), new NotRendered(reason, placeOf(entry), cure));
      continue;
    }
    for (const written of await reader.read(found.path, scope)) {
      const markOf = (_: string, steps: readonly (string | number)[]): string =>
        unknowns.mark(`${steps.join('.')} is a secret of its environment`, placeOf(below(written, ...steps)), cure);
      layers.push({ written, data: mapStrings(dataOf(written), markOf) });
    }
  }
  return layers;
}

export function mayLackFiles(handler: string): boolean {
  return handler !== '' && handler !== 'Error';
}

/** `entries` are maps, and the names of files. */
export async function layersOf(
  entries: readonly Written[],
  { folder, scope, mayLack }: { readonly folder: string; readonly scope: TemplateScope; readonly mayLack?: boolean },
  reader: Reader,
): Promise<ValuesLayer[]> {
  const maps: Written[] = [];
  for (const entry of entries) {
    if (entry.value.kind === 'map') maps.push(entry);
    for (const file of entry.value.string ? reader.find(entry.value.string, entry, folder, mayLack) : []) {
      if (file.endsWith('.hcl'))
        throw new NotRendered(
          'Podmit cannot evaluate HCL',
          placeOf(entry),
          `Write these values as YAML, or ${PIPE_HELMFILE}.`,
        );
      maps.push(...(await reader.read(file, scope)).slice(0, 1));
    }
  }
  return maps.map((written) => ({ written, data: dataOf(written) }));
}
