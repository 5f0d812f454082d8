import type { DataMap } from '../../../yaml/node';
import type { Sources } from '../sources';
import type { Job, Run } from '../tools/runner';
import type { Part } from './chart';
import type { Output } from './output';

/** A rendering, with all that it takes to make variations on it. */
export interface RenderedChart {
  readonly folder: string;
  readonly parts: readonly Part[];
  readonly templates: readonly string[];
  /** The release's own, the strongest last. */
  readonly valuesFiles: readonly string[];
  /** As the templates saw them. */
  readonly values: DataMap;
  readonly sources: Sources;
  /** What the variations start from. */
  readonly job: Job;
  readonly run: Run;
  readonly output: Output;
}
