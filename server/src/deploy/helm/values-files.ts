// The files that a release's values come from: where a value is written, and where to change it.
import type { Document } from '../../yaml/document';
import type { Change } from '../../yaml/edit';
import type { DataMap } from '../../yaml/node';
import { nearestWritten } from '../../yaml/paths';
import { type Path, startsWith, type Value } from '../../yaml/value';
import type { SourceChange } from '../source-map';
import type { Term } from './branches';
import { listAround, overriding, withItsList } from './data';
import type { RenderedChart } from './render';

interface ValuesFile {
  readonly file: string;
  readonly document: Document;
  /** Empty, except for a subchart's. */
  readonly prefix: Path;
  readonly isFetched: boolean;
  /** For a file that stands for a `--set`: the one path that it can hold. */
  readonly only?: Path;
}

export interface WrittenValue {
  readonly file: string;
  readonly value: Value;
  /** Greater for a file that overrides the others. */
  readonly strength: number;
}

export class ValuesFiles {
  private readonly releaseFiles: readonly string[];
  /** The strongest first. */
  private readonly files: readonly ValuesFile[];

  constructor({
    valuesFiles,
    settings,
    parts,
    sources,
  }: Pick<RenderedChart, 'valuesFiles' | 'settings' | 'parts' | 'sources'>) {
    this.releaseFiles = valuesFiles;
    const defaults = parts.flatMap(({ valuesFile, prefix }) => (valuesFile ? { file: valuesFile, prefix } : []));
    this.files = [...valuesFiles.toReversed().map((file) => ({ file, prefix: [] })), ...defaults]
      .filter(({ file }) => sources.isFile(file))
      .map(({ file, prefix }) => ({
        file,
        prefix,
        document: sources.document(file),
        isFetched: sources.isFetched(file),
        only: settings?.get(file),
      }));
  }

  /**
   * As much of the path as is written anywhere, but at least `depth` steps of it. In place of a fetched chart's default
   * it gives the nearest map that the user has written, where that default would be overridden.
   */
  find(at: Path, depth: number): WrittenValue | undefined {
    const written = this.holder(this.files, at, depth);
    const isOutOfReach = written ? written.isFetched : this.files.some(({ isFetched }) => isFetched);
    const holder = isOutOfReach ? (this.holder(this.editable(), at, 1) ?? written) : written;
    const strength = written ? -this.files.indexOf(written) : -this.files.length;
    return holder && { file: holder.file, value: nearestWritten(valueIn(holder, at)), strength };
  }

  /** Whether one of the release's own files sets the value, and not only the chart's defaults. */
  isSetByRelease(at: Path): boolean {
    return this.releaseFiles.includes(this.holder(this.files, at, at.length)?.file ?? '');
  }

  /** A value as a condition sees it. Nothing if no file has it, since the user may supply it. */
  termAt(at: Path): Term {
    const written = this.files
      .filter(({ prefix }) => startsWith(at, prefix))
      .map((file) => valueIn(file, at))
      .filter(({ kind }) => kind !== 'absent');
    const [strongest] = written;
    if (!strongest || strongest.kind === 'unknown') return undefined;
    if (strongest.kind === 'map') return written.some(({ keys }) => keys.length > 0);
    return strongest.scalar ?? strongest.items.length > 0;
  }

  /**
   * `merged` are the values as the templates saw them. A subchart's own are replaced when it is updated, so they are
   * overridden from the parent instead. No file weaker than `weakest` is chosen.
   */
  toSource(change: Change, depth: number, merged: DataMap, weakest?: string): SourceChange[] | undefined {
    const all = this.editable();
    const last = all.findIndex(({ file }) => file === weakest);
    const own = last < 0 ? all : all.slice(0, last + 1);
    const target = this.holder(own, change.path, depth) ?? this.fileForNewValue(own, change.path);
    if (!target) return undefined;
    const { file, document } = target;
    return this.changesIn(target, change, merged).map((entry) => ({ file, document, change: entry }));
  }

  private editable(): ValuesFile[] {
    return this.files.filter(({ prefix, isFetched }) => prefix.length === 0 && !isFetched);
  }

  /** The chart's own defaults if they are the project's. Otherwise the strongest file that is in use. */
  private fileForNewValue(own: readonly ValuesFile[], at: Path): ValuesFile | undefined {
    const open = own.filter(({ only }) => !only);
    if (!this.files.some(({ prefix, isFetched }) => prefix.length === 0 && isFetched)) return open.at(-1);
    return this.holder(open, at, 1) ?? open.find(({ document }) => document.root.keys.length > 0) ?? open[0];
  }

  private changesIn(target: ValuesFile, change: Change, merged: DataMap): Change[] {
    const list = listAround(change);
    if (list) return valueIn(target, list).isSet ? [change] : withItsList(change, merged);
    if (change.op === 'set') return [change];
    const [holder, another] = this.files.filter(
      (file) => startsWith(change.path, file.prefix) && valueIn(file, change.path).isSet,
    );
    // Only a null takes away what a weaker file says.
    return holder === target && !another ? [change] : overriding(change, merged);
  }

  /**
   * The file in which the longest part of the path is written. On a tie, and for a path into a list, the one that
   * overrides the others.
   */
  private holder(files: readonly ValuesFile[], at: Path, depth: number): ValuesFile | undefined {
    const decisive = listAround({ op: 'remove', path: at }) ?? at;
    const depthIn = (file: ValuesFile): number =>
      file.prefix.length + nearestWritten(valueIn(file, decisive)).path.length;
    const candidates = files
      .filter(({ prefix, only }) => startsWith(decisive, prefix) && (!only || startsWith(at, only)))
      .filter((file) => depthIn(file) >= Math.min(depth, decisive.length));
    return candidates.sort((a, b) => depthIn(b) - depthIn(a))[0];
  }
}

function valueIn({ document, prefix }: ValuesFile, at: Path): Value {
  return document.root.get(...at.slice(prefix.length));
}
