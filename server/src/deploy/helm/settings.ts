// The values of a release: files, parts of a resource, and single values that are given as with Helm's `--set`.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { listOf } from '../../util/words';
import { mergePatched, withValue } from '../../yaml/data';
import type { Data } from '../../yaml/node';
import type { Path } from '../../yaml/value';
import { fileOfData, fileOfText, mountOf, renderWith } from '../derived';
import type { DerivedFile } from '../derived-map';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import type { Origin } from '../origin';
import type { Sources } from '../sources';
import { type Renderable, withRender } from '../target';
import { pathOfKey } from './assignments';
import { SET_FLAGS, type SetFlag } from './job';
import { Release, type ReleasePlan } from './release';

export interface HelmSetting {
  readonly key: string;
  /** As it stands after the `=` on Helm's command line, where a comma needs a backslash. */
  readonly text: string;
  /** It is given with `--set-string`. */
  readonly isString: boolean;
  /** Where the text is written. */
  readonly origin: Origin;
}

/** Gathers the values of a release, the weakest first. */
export class ReleaseValues {
  readonly values: string[] = [];
  readonly settings = new Map<string, Path>();
  readonly flags = new Map<string, SetFlag>();
  readonly derived: DerivedFile[] = [];
  readonly unreadValues: string[] = [];

  constructor(
    private readonly sources: Sources,
    /** Tells the derived files from those of other releases in the same rendering. */
    private readonly prefix = 'podmit-values',
  ) {}

  addFile(file: string): void {
    this.values.push(file);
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
    this.addFlag({ name: isString ? 'set-string' : 'set', key, text }, origin);
  }

  /** As with `--set-file`. A file that is not absolute is within the chart. */
  addFileSetting(key: string, file: string, origin: Origin): void {
    this.addFlag({ name: 'set-file', key, text: file }, origin);
  }

  /** Values that are there only to set one path. The text at `origin` says to what. Returns their file. */
  addSingle(at: Path, data: Data, origin: Origin): string {
    const file = this.nextFile();
    this.settings.set(file, at);
    this.addDerived({
      file,
      text: JSON.stringify(data),
      rendering: origin.rendering,
      form: 'data',
      fieldOf: () => origin,
      respell: (wanted, field) => {
        if (this.flags.get(file)?.name === 'set-file') return undefined;
        const value = wanted.op === 'remove' ? null : wanted.op === 'set' ? wanted.value : [];
        if (!isDeepStrictEqual(wanted.path, at) || (value !== null && typeof value === 'object')) return undefined;
        return { op: 'set', path: field.value.path, value: String(value) };
      },
    });
    return file;
  }

  /** Helm gets the flag. The file beside it only leads findings and fixes to the origin. */
  private addFlag(flag: SetFlag, origin: Origin): void {
    const at = pathOfKey(flag.key);
    this.flags.set(this.addSingle(at, withValue(undefined, at, flag.text), origin), flag);
  }

  private addDerived(derived: DerivedFile): void {
    this.values.push(derived.file);
    this.derived.push({ ...derived, holdsValues: true });
  }

  private nextFile(): string {
    return path.join(this.sources.root, `${this.prefix}-${this.values.length}.yaml`);
  }
}

/** A release whose values are partly derived files. */
export function releaseWith(plan: Omit<ReleasePlan, 'values'>, values: ReleaseValues, sources: Sources): Renderable {
  const { derived, unreadValues, settings, flags } = values;
  // Helm takes all files first, and then each kind of flag in turn, whatever their order on its command line.
  const turnOf = (file: string): number => SET_FLAGS.findIndex((name) => name === flags.get(file)?.name);
  const files = values.values.toSorted((a, b) => turnOf(a) - turnOf(b));
  const release = new Release({ ...plan, values: files, settings, flags }, sources.mounting(mountOf(derived)));
  return withRender(release, async (context) => {
    const rendering = await orReason(() => renderWith(context, { derived }, (inner) => release.render(inner)));
    if (!(rendering instanceof NotRendered)) return { ...rendering, unreadValues };
    if (!(rendering instanceof ToolError) || unreadValues.length === 0) throw rendering;
    throw new NotRendered(rendering.message, rendering.place, `It may need its values from ${listOf(unreadValues)}.`);
  });
}
