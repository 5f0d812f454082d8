// What Helm and Kustomize have in common: something to render, and a way back from the result to its sources.
import type { Context } from '../../engine/context';
import type { ImageUse } from '../../kubernetes/image-use';
import type { Resource } from '../../kubernetes/resource';
import type { Document } from '../../yaml/document';
import type { Change } from '../../yaml/edit';
import type { Span } from '../../yaml/span';
import type { Path, Value } from '../../yaml/value';
import type { Amendment } from './amendment';
import type { Sources } from './sources';
import type { Job, Run } from './tools/runner';

/** An overlay, or one release of a chart. */
export interface Build {
  /** Stays the same while the project changes. */
  readonly id: string;
  readonly noun: 'chart' | 'overlay';
  readonly folder: string;
  /** Its kustomization or `Chart.yaml`. */
  readonly manifest: string;
  /** False for a component or a library chart, which means nothing by itself and is never rendered. */
  readonly deployable: boolean;
  /** Whether the file is judged through this build. */
  judges(file: string): boolean;
  /** The YAML files that it judges. */
  files(): readonly string[];
  /** How to read one of them when there is no rendering. */
  unrendered(file: string, sources: Sources): Reading;
  /** Gathers the input. Throws `NotRendered` if any of it is beyond the project's boundary. */
  prepare(sources: Sources, context: Context): Recipe;
}

export interface Reading {
  readonly template?: boolean;
  /** It is a patch, or something may patch it in a way that matters. */
  readonly partial?: boolean;
  /** Stretches of a template that the values switch off. */
  readonly skipped?: readonly Span[];
  /** The namespace that the build moves its resources to. */
  readonly namespace?: string;
  /** Whether the build deploys another image in place of this one. */
  readonly replaces?: (image: string) => boolean;
  /** What the file says about workloads without being one as it stands. */
  readonly fragments?: readonly Fragment[];
  /** YAML within the file's strings, which may have ignore comments of its own. */
  readonly embedded?: readonly Document[];
}

/** A patch, dressed up as the resource that it is for. */
export interface Fragment {
  readonly text: string;
  /** Where the file says what the text has at this path. */
  spanOf(path: Path): Span;
}

export interface Recipe {
  readonly job: Job;
  /** For resources that name none, if the build says. */
  readonly namespace?: string;
  render(run: Run): Promise<Rendering>;
}

export interface Rendering {
  readonly text: string;
  /** Tells a resource of `text` from the others, and is the same for it in the next rendering. */
  identify(resource: Resource): string;
  /** Finds out where these fields come from. It may take further renderings. */
  trace(fields: readonly Field[], run: Run): Promise<Tracer>;
}

/** A value of a rendered resource. It may be absent. */
export interface Field {
  readonly resource: Resource;
  readonly value: Value;
  /** What a plain file would have underlined for an absent value, such as the name of a container. */
  readonly standIn?: Value;
}

export interface Place {
  readonly file: string;
  readonly span: Span;
}

export interface Tracer {
  /** The line that set the field, or the one where it belongs. */
  locate(field: Field): Place;
  /** Where a workload, or the resource that is one, begins. */
  home(field: Field): Place;
  /** What to do to the sources so that a rendered resource changes in this way. Only a new rendering can prove it. */
  amend(resource: Resource, change: Change): readonly Amendment[] | undefined;
  /** The ways in which the image's source might take a digest, the best first. */
  pins(use: ImageUse, digest: string): readonly (readonly Amendment[])[];
}
