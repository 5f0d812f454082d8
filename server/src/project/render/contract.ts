// What the service gives to the Helm and Kustomize code and gets from it. All paths are absolute.
import type { Context } from '../../engine/context';
import type { Action, FileEdit, Finding, ImageReport, Report } from '../../engine/report';
import type { ParseCache } from '../../yaml/document';

/** One entry of `helm:` in `.podmit.yaml`. */
export interface HelmRelease {
  /** The chart's folder. */
  readonly chart: string;
  readonly values: readonly string[];
  readonly namespace?: string;
}

export interface RenderHost {
  /** Nothing outside this folder may be rendered in. */
  readonly root: string;
  /** Why nothing may be rendered (`--no-render`, an untrusted workspace), as the end of a sentence. */
  forbidden(): string | undefined;
  /** The text of an open buffer, or else of the file on disk. Nothing if it cannot be read. */
  read(file: string): string | undefined;
  /** Every kustomization file and every `Chart.yaml` of the project that is not ignored or excluded. */
  kustomizations(): readonly string[];
  charts(): readonly string[];
  /** The releases that `.podmit.yaml` lists for a chart's folder. With none, the chart's defaults are rendered. */
  releases(chart: string): readonly HelmRelease[];
  contextOf(file: string): Context;
}

export interface RenderOptions {
  /** Folders and files that the user named. An overlay among them is rendered even if another includes it. */
  readonly named?: readonly string[];
  readonly signal?: AbortSignal;
}

export interface BuildHardening {
  /** At most one for each file. */
  readonly edits: readonly FileEdit[];
  /** The workloads that these edits get admitted, as `Deployment web`. */
  readonly fixed: readonly string[];
}

/** The overlays and charts of one project, and what their latest renderings showed. */
export interface Builds {
  /** Whether the file is part of a chart or an overlay, and so must be reported from here. Runs nothing. */
  involves(file: string): boolean;
  /**
   * Renders the builds that judge these files, unless their inputs are unchanged. Resolves to every file that those
   * builds report on, which may include others. A failure becomes a `not-rendered` finding, never a rejection.
   */
  render(files: readonly string[], options?: RenderOptions): Promise<readonly string[]>;
  /**
   * Quick enough for every keystroke: the explicit bad values of this text, with what the latest renderings found in
   * the file. Where the text has changed since, a rendered result is on the right line or left out.
   */
  report(file: string, text: string, cache?: ParseCache): Report;
  /** Why the latest attempt to render a build of this file failed, as the `not-rendered` note says it. */
  whyNotRendered(file: string): string | undefined;
  /** Quick fixes for one finding of `report`, and "Make NAME restricted". Each is confirmed by a new rendering. */
  actions(file: string, text: string, finding: Finding, signal?: AbortSignal): Promise<readonly Action[]>;
  /** The bulk fix for the builds that judge these files. It writes nothing. */
  harden(files: readonly string[], options?: RenderOptions): Promise<BuildHardening>;
  /** Adds a digest to an image of `report`, where its source can hold one. */
  pin(file: string, text: string, image: ImageReport, digest: string): Promise<FileEdit | undefined>;
  /** A file was saved, created or deleted, or with no file, the config or the index changed. */
  invalidate(file?: string): void;
}
