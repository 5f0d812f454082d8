// All that is known of a file right now. Every feature of the editor is a function of this.
import type { ImageReport } from '../engine/report';
import type { Finding } from '../findings/finding';
import type { ConfigProblem } from '../project/config/config';
import type { CheckedFile } from './check-file';
import type { ImageState } from './image-results';
import type { ImageInFile } from './images';

export interface ImageElsewhere extends ImageInFile {
  /** Those that its parts stand under, if it is put together from several. */
  readonly keys?: readonly string[];
}

export interface FileState extends CheckedFile {
  /** Those of its report and those of its images. */
  readonly findings: readonly Finding[];
  /** What is wrong with the file if it is a config or a cluster snapshot. */
  readonly configProblems: readonly ConfigProblem[];
  readonly images: ReadonlyMap<ImageReport, ImageState>;
  /** The images of the file's workloads that are written in other files, such as a chart's values. */
  readonly imagesElsewhere: ReadonlyMap<ImageElsewhere, ImageState>;
}
