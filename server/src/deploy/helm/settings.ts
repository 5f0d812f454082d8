// Single values that are given as with Helm's `--set`: Argo CD's parameters, and Flux's `targetPath`.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { listOf } from '../../util/words';
import { dataAt } from '../../yaml/data';
import { readDocument } from '../../yaml/document';
import type { Change } from '../../yaml/edit';
import { type Data, isDataList, isDataMap } from '../../yaml/node';
import type { Path } from '../../yaml/value';
import { renderWith, type DerivedFile, fileOfData, fileOfText, mountOf, type Origin } from '../derived';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import type { Sources } from '../sources';
import { withRender, type Renderable } from '../target';
import { listAround, mergePatched } from './data';
import { Release, type ReleasePlan } from './release';

/** One step of a key such as `a.b\.c[0].d`. */
const KEY_STEP = /((?:\\.|[^.[\\])+)|\[(\d{1,4})\]/g;

export interface HelmSetting {
  readonly key: string;
  readonly text: string;
  /** The text is taken as it is, and not as a number, a boolean or a list. */
  readonly isString: boolean;
  /** Where the text is written. */
  readonly origin: Origin;
}

/** Gathers the values of a release, the weakest first. */
export class ReleaseValues {
  readonly values: string[] = [];
  readonly settings = new Map<string, Path>();
  readonly derived: DerivedFile[] = [];
  readonly unreadValues: string[] = [];
  /** Read only when a setting reaches into a list. */
  private readonly layers: (() => Data | undefined)[] = [];

  constructor(
    private readonly sources: Sources,
    /** Tells the derived files from those of other releases in the same rendering. */
    private readonly prefix = 'podmit-values',
  ) {}

  addFile(file: string): void {
    this.values.push(file);
    this.layers.push(() => this.sources.document(file).root.toData());
  }

  /** Without `keepsNulls`, they are lost on the way to the controller, and take no default away. */
  addData(origin: Origin, keepsNulls = true): void {
    const data = origin.value.toData() ?? {};
    this.addDerived(fileOfData(this.nextFile(), origin, keepsNulls ? data : mergePatched({}, data)));
  }

  addText(origin: Origin, text?: string): void {
    this.addDerived(fileOfText(this.nextFile(), origin, text));
  }

  addSetting({ key, text, isString, origin }: HelmSetting): void {
    const at = Array.from(key.matchAll(KEY_STEP), ([, name, index]) => name?.replace(/\\(.)/g, '$1') ?? Number(index));
    const change: Change = { op: 'set', path: at, value: isString ? text : typed(text) };
    // A values file replaces a list whole, where `--set` changes one item.
    const list = listAround(change);
    const earlier = list && this.layers.map((layer) => dataAt(layer() ?? null, list)).findLast(isDataList);
    const data = withValue(list && earlier ? withValue(undefined, list, earlier) : undefined, at, change.value);
    const file = this.nextFile();
    this.settings.set(file, at);
    this.addDerived({
      file,
      text: JSON.stringify(data),
      rendering: origin.rendering,
      form: 'data',
      fieldOf: () => origin,
      respell: (wanted, field) => {
        const value = wanted.op === 'remove' ? null : wanted.op === 'set' ? wanted.value : [];
        if (!isDeepStrictEqual(wanted.path, at) || (value !== null && typeof value === 'object')) return undefined;
        return { op: 'set', path: field.value.path, value: String(value) };
      },
    });
  }

  private addDerived(derived: DerivedFile): void {
    this.values.push(derived.file);
    this.derived.push(derived);
    this.layers.push(() => readDocument(derived.text).root.toData());
  }

  private nextFile(): string {
    return path.join(this.sources.root, `${this.prefix}-${this.values.length}.yaml`);
  }
}

function typed(text: string): Data {
  const items = /^\{(.*)\}$/s.exec(text)?.[1];
  if (items !== undefined) return items === '' ? [] : items.split(',').map(typed);
  if (/^(?:true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase()) as Data;
  return /^(?:0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text;
}

/** Creates the maps and lists on the way. */
function withValue(data: Data | undefined, [step, ...rest]: Path, value: Data): Data {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    const map = isDataMap(data) ? data : {};
    return { ...map, [step]: withValue(dataAt(map, [step]), rest, value) };
  }
  const items = isDataList(data) ? data : [];
  const length = Math.max(items.length, step + 1);
  return Array.from({ length }, (_, index) =>
    index === step ? withValue(items[index], rest, value) : (items[index] ?? null),
  );
}

/** A release whose values are partly derived files. */
export function releaseWith(plan: Omit<ReleasePlan, 'values'>, values: ReleaseValues, sources: Sources): Renderable {
  const { derived, unreadValues } = values;
  const release = new Release(
    { ...plan, values: values.values, settings: values.settings },
    sources.mounting(mountOf(derived)),
  );
  return withRender(release, async (context) => {
    const rendering = await orReason(() => renderWith(context, { derived }, (inner) => release.render(inner)));
    if (!(rendering instanceof NotRendered)) return { ...rendering, unreadValues };
    if (!(rendering instanceof ToolError) || unreadValues.length === 0) throw rendering;
    throw new NotRendered(rendering.message, rendering.place, `It may need its values from ${listOf(unreadValues)}.`);
  });
}
