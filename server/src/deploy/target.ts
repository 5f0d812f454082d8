// A target is something that gets deployed. It renders to objects, and has a way back from those to its sources.
import type { Analysis } from '../engine/analyse';
import type { Environment, TextOptions } from '../engine/environment';
import type { Location, Via } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import type { Document } from '../yaml/document';
import type { Change } from '../yaml/edit/change';
import type { Span } from '../yaml/span';
import type { Path, Value } from '../yaml/value';
import type { Sources } from './sources';
import type { RunJob } from './tools/runner';

/** A plain file, an overlay, or one release of a chart. */
export interface Target {
  /** Stays the same while the project changes. */
  readonly id: string;
  readonly noun: 'file' | 'chart' | 'overlay';
  /** The file itself, its kustomization or its `Chart.yaml`. */
  readonly manifest: string;
  /** Absent for a plain file. */
  readonly via?: Via;
  /** False for a component or a library chart, which means nothing by itself and is never rendered. */
  readonly deployable: boolean;
  /** Whether the file is checked through this target. */
  includes(file: string): boolean;
  /** The YAML files that it includes. */
  files(): readonly string[];
  /** Equal for targets that do the same to the pods of the files that they share. One rendering then speaks for all. */
  variant(): string;
  /** How to read one of its files when there is no rendering. */
  unrendered(file: string, sources: Sources): UnrenderedReading;
  /** Rejects with `NotRendered`. */
  render(context: RenderContext): Promise<Rendering>;
}

export interface RenderContext {
  readonly sources: Sources;
  readonly environment: Environment;
  readonly run: RunJob;
}

export interface Rendering {
  readonly target: Target;
  readonly sources: Sources;
  /** Its spans are in the rendered text. */
  readonly analysis: Analysis;
  /** Tells a rendered resource from the others, and is the same for it in the next rendering. */
  resourceId(resource: Resource): string;
  /** Finds out where these fields come from. It may take further renderings. */
  trace(fields: readonly Field[]): Promise<SourceMap>;
  /** What the tool would refuse in its input, but was not asked to check. */
  inputErrors?(): Promise<readonly string[]>;
}

export interface UnrenderedReading extends TextOptions {
  /** Stretches of a template that the values switch off. */
  readonly skipped?: readonly Span[];
  /** Whether the target deploys another image in place of this one. */
  readonly replaces?: (image: string) => boolean;
  /** What the file says about workloads without being one as it stands. */
  readonly fragments?: readonly Fragment[];
  /** YAML within the file's strings, which may have ignore comments of its own. */
  readonly embedded?: readonly Document[];
}

/** A patch, rewritten as the resource that it is for. */
export interface Fragment {
  readonly text: string;
  /** Where the file says what the text has at this path. */
  spanOf(path: Path): Span;
}

/** A value of a rendered resource. It may be absent. */
export interface Field {
  readonly resource: Resource;
  readonly value: Value;
  /** What is underlined for it in the rendered text. */
  readonly span?: Span;
}

/** A change to a source file. */
export interface SourceChange {
  readonly file: string;
  /** A document of the file, or a stretch that reads as one: an inline patch, or literal lines of a template. */
  readonly document: Document;
  readonly change: Change;
}

export interface SourceMap {
  /** The line that set the field, or the one where it belongs. */
  locate(field: Field): Location;
  /** Where a workload, or the resource that is one, begins. */
  home(field: Field): Location;
  /** What to do to the sources so that a rendered resource changes in this way. Only a new rendering can prove it. */
  toSource(resource: Resource, change: Change): readonly SourceChange[] | undefined;
  /** The ways in which the image's source might take a digest, the best first. */
  pins(use: ImageUse, digest: string): readonly (readonly SourceChange[])[];
}

/** Top-level keys that Podmit adds to a rendered resource, to learn where it came from, start with this. */
export const MARK_PREFIX = 'podmit';
