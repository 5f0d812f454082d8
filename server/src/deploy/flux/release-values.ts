// The values of a HelmRelease, put together as Flux's `ChartValuesFromReferences` does.
import { dataAt, withValue } from '../../yaml/data';
import { readDocument } from '../../yaml/document';
import type { Data } from '../../yaml/node';
import type { Path, Value } from '../../yaml/value';
import { assignmentsIn, isTyped, pathOfKey, stringsIn, typed } from '../helm/assignments';
import { listAround } from '../helm/data';
import { type HelmSetting, ReleaseValues } from '../helm/settings';
import { NotRendered } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import { type DataItem, dataReferredTo, type PlanContext, textAt } from '../references';

const UNFIT_CURE = 'Flux fails on it too. Correct the targetPath, or set literal: true if the value has a comma.';

/** One value that a `targetPath` sets. */
class PathSetting {
  readonly at: Path;

  constructor(readonly written: HelmSetting) {
    this.at = pathOfKey(written.key);
  }

  get data(): Data {
    const strings = stringsIn(this.written.text);
    if (this.written.isString) return strings;
    return Array.isArray(strings) ? strings.map(typed) : typed(strings);
  }

  /** Only Helm's own flag makes an integer. No other value goes on a command line, where a Secret would show. */
  get isInteger(): boolean {
    const { text, isString } = this.written;
    return !isString && isTyped(text) && /\d/.test(text);
  }

  /** Helm's parser stops early at an empty value, and then adds no new item to a list. */
  get isEmptyInItem(): boolean {
    return this.written.text === '' && this.at.slice(0, -1).some((step) => typeof step === 'number');
  }

  toJSON(): Data {
    return this.data;
  }
}

/** Values that are changed in place, as Go's are. */
type MutableValues = Record<string | number, unknown>;

type ValuesEntry = PathSetting | Required<DataItem>;

export async function valuesOfRelease(spec: Origin, context: PlanContext): Promise<ReleaseValues> {
  const values = new ReleaseValues(context.sources);
  const layers: ValuesEntry[] = [];
  for (const reference of itemsBelow(spec, 'valuesFrom')) {
    const { value } = reference;
    const key = textAt(value, 'valuesKey') ?? 'values.yaml';
    const holder = `${textAt(value, 'kind')} ${textAt(value, 'name')}`;
    const data = await dataReferredTo(value, context);
    const item = data?.get(key);
    if (data && !item && value.get('optional').boolean) continue;
    if (data && !item) throw new NotRendered(`${holder} has no key ${key}`, undefined, 'Correct its valuesKey.');

    if (textAt(value, 'targetPath')) layers.push(...settingsOf(value, item ?? { origin: reference }));
    else if (item?.text === undefined) values.unreadValues.push(holder);
    else layers.push({ ...item, text: item.text });
  }

  const inline = below(spec, 'values');
  const settings = layers.filter((layer) => layer instanceof PathSetting);
  const merged = settings.length > 0 ? mergeAll(layers, inline.value.toData()) : {};
  const winners = settings.filter((setting) => (dataAt(merged as Data, setting.at) as unknown) === setting);
  for (const layer of layers) {
    if (!(layer instanceof PathSetting)) values.addText(layer.origin, layer.text);
    else if (!winners.includes(layer)) addSetting(layer, merged, values);
  }
  values.addData(inline, context.keepsNulls);
  for (const setting of winners) {
    if (setting.isInteger) values.addSetting(setting.written);
    else addSetting(setting, merged, values);
  }
  return values;
}

/** One that cannot be read gets a placeholder, so that only what reads that path is unknown. */
function settingsOf(reference: Value, { origin, text = '${UNSEEN}' }: DataItem): PathSetting[] {
  const key = textAt(reference, 'targetPath') ?? '';
  if (reference.get('literal').boolean)
    return [new PathSetting({ key, text: text.replace(/[\\,{}]/g, '\\$&'), origin, isString: true })];
  const isString = /^(["']).*\1$/s.test(text);
  const assignments = assignmentsIn(`${key}=${isString ? text.replace(/^["']+|["']+$/g, '') : text}`);
  if (!assignments) throw new NotRendered(`the value for its targetPath ${key} does not parse`, undefined, UNFIT_CURE);
  return assignments.map((assignment) => new PathSetting({ ...assignment, origin, isString }));
}

/** A values file replaces a list whole, so the list that a setting is in comes along. */
function addSetting({ at, data, written }: PathSetting, merged: MutableValues, values: ReleaseValues): void {
  const list = listAround({ op: 'remove', path: at });
  const items = list && dataAt(merged as Data, list);
  values.addSingle(at, list && items ? withValue({}, list, items) : withValue({}, at, data), written.origin);
}

/**
 * Flux merges `values` in before each `targetPath`, and once more at the end. So a `targetPath` beats `values` only
 * where it happens to write into a map or list of `values` itself, and not into a copy.
 */
function mergeAll(layers: readonly ValuesEntry[], inline: Data | undefined): MutableValues {
  const values = treeOf(inline);
  let result: MutableValues = {};
  for (const [index, layer] of layers.entries()) {
    if (!(layer instanceof PathSetting)) {
      result = mergeMaps(result, treeOf(readDocument(layer.text).root.toData()));
      continue;
    }
    const previous = layers[index - 1];
    const isSameEntry = previous instanceof PathSetting && previous.written.origin === layer.written.origin;
    if (!isSameEntry) result = mergeMaps(result, values);
    setIn(result, layer.at, layer);
  }
  return mergeMaps(result, values);
}

function treeOf(data: Data | undefined): MutableValues {
  return isMap(data) ? structuredClone(data) : {};
}

function isMap(data: unknown): data is MutableValues {
  return typeof data === 'object' && data !== null && !Array.isArray(data) && !(data instanceof PathSetting);
}

/** A map that only one side has is shared with that side. */
function mergeMaps(under: MutableValues, over: MutableValues): MutableValues {
  const merged = Object.entries(over).map(([key, value]) => {
    const earlier = own(under, key);
    return [key, isMap(value) && isMap(earlier) ? mergeMaps(earlier, value) : value] as const;
  });
  return { ...under, ...Object.fromEntries(merged) };
}

/** Returns what now stands in place of `data`. That is `data` itself, unless it is new or a list that had to grow. */
function setIn(data: unknown, [step, ...rest]: Path, setting: PathSetting, isItem = false): unknown {
  if (step === undefined) return setting;
  const isList = typeof step === 'number';
  const found = data instanceof PathSetting ? data.data : data;
  const fits = isList ? Array.isArray(found) : isMap(found);
  const mayReplace = found === undefined || (isItem && (!isList || found === null));
  if (!fits && !mayReplace)
    throw new NotRendered('a targetPath of it leads through a value of another type', undefined, UNFIT_CURE);
  let holder = fits ? found : isList ? [] : {};
  if (Array.isArray(holder) && isList && step >= holder.length) {
    if (setting.isEmptyInItem) return holder;
    holder = [...(holder as unknown[])];
  }
  const value = setIn(own(holder as MutableValues, step), rest, setting, isList);
  return Object.defineProperty(holder, step, { value, enumerable: true, writable: true, configurable: true });
}

function own(tree: MutableValues, step: string | number): unknown {
  return Object.hasOwn(tree, step) ? tree[step] : undefined;
}
