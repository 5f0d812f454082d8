// The files that a release's values come from: where a value is written, and where to change it.
import path from 'node:path';
import type { Document } from '../../yaml/document';
import type { Change } from '../../yaml/edit';
import type { DataMap } from '../../yaml/node';
import { nearestWritten } from '../../yaml/paths';
import { startsWith, type Path, type Value } from '../../yaml/value';
import type { SourceChange } from '../target';
import type { Term } from './branches';
import { dataAt, listAround, withItsList } from './data';
import type { RenderedChart } from './render';

interface ValuesFile {
  readonly file: string;
  readonly document: Document;
  /** Empty, except for a subchart's. */
  readonly prefix: Path;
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

  constructor({ valuesFiles, parts, sources }: Pick<RenderedChart, 'valuesFiles' | 'parts' | 'sources'>) {
    this.releaseFiles = valuesFiles;
    const defaults = parts.map(({ folder, prefix }) => ({ file: path.join(folder, 'values.yaml'), prefix }));
    this.files = [...valuesFiles.toReversed().map((file) => ({ file, prefix: [] })), ...defaults]
      .filter(({ file }) => sources.guard.inspect(file).kind === 'file')
      .map((entry) => ({ ...entry, document: sources.document(entry.file) }));
  }

  /** As much of the path as is written anywhere, but at least `depth` steps of it. */
  find(at: Path, depth: number): WrittenValue | undefined {
    const holder = this.holder(this.files, at, depth);
    return (
      holder && { file: holder.file, value: nearestWritten(valueIn(holder, at)), strength: -this.files.indexOf(holder) }
    );
  }

  /** Whether one of the release's own files sets the value, and not only the chart's defaults. */
  isSetByRelease(at: Path): boolean {
    return this.releaseFiles.includes(this.find(at, at.length)?.file ?? '');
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
    const all = this.files.filter(({ prefix }) => prefix.length === 0);
    const last = all.findIndex(({ file }) => file === weakest);
    const own = last < 0 ? all : all.slice(0, last + 1);
    const target = this.holder(own, change.path, depth) ?? own.at(-1);
    if (!target) return undefined;
    const { file, document } = target;
    return this.changesIn(target, change, merged).map((entry) => ({ file, document, change: entry }));
  }

  private changesIn(target: ValuesFile, change: Change, merged: DataMap): Change[] {
    const list = listAround(change);
    if (list) return valueIn(target, list).isSet ? [change] : withItsList(change, merged);
    if (change.op === 'set') return [change];
    const [holder, another] = this.files.filter(
      (file) => startsWith(change.path, file.prefix) && valueIn(file, change.path).isSet,
    );
    if (holder === target && !another) return [change];
    // Only a null takes away what a weaker file says.
    const erase: Change = { op: 'set', path: change.path, value: null };
    if (change.op !== 'rename') return [erase];
    return [
      erase,
      {
        op: 'set',
        path: [...change.path.slice(0, -1), change.to],
        value: dataAt(merged, change.path) ?? null,
      },
    ];
  }

  /**
   * The file in which the longest part of the path is written. On a tie, and for a path into a list, the one that
   * overrides the others.
   */
  private holder(files: readonly ValuesFile[], at: Path, depth: number): ValuesFile | undefined {
    const decisive = listAround({ op: 'remove', path: at }) ?? at;
    const depthIn = (file: ValuesFile): number =>
      file.prefix.length + nearestWritten(valueIn(file, decisive)).path.length;
    const candidates = files.filter(
      (file) => startsWith(decisive, file.prefix) && depthIn(file) >= Math.min(depth, decisive.length),
    );
    return candidates.sort((a, b) => depthIn(b) - depthIn(a))[0];
  }
}

function valueIn({ document, prefix }: ValuesFile, at: Path): Value {
  return document.root.get(...at.slice(prefix.length));
}
