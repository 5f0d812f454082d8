// One run of Helm, Kustomize or OPA, as data.
import { createHash } from 'node:crypto';
import type { Tool } from './programs';

/** By relative name, with `/`. */
export type JobFiles = ReadonlyMap<string, string | Buffer>;

/** All that a run can see. */
export interface Job {
  readonly tool: Tool;
  readonly files: JobFiles;
  /** The working folder, named as the files are. */
  readonly folder: string;
  readonly args: readonly string[];
  /** A top folder among the files that many jobs have alike. It is written once, beside the folder with the others. */
  readonly shared?: string;
  /** A file that the tool writes in the working folder. It takes the place of what the tool prints, in base64. */
  readonly output?: string;
}

/** Resolves to the rendered text, or rejects with `NotRendered`. */
export type RunJob = (job: Job) => Promise<string>;

/** Equal for equal files. */
export function digestOfFiles(files: JobFiles): string {
  const hash = createHash('sha256');
  for (const [name, content] of files) hash.update(JSON.stringify([name, Buffer.byteLength(content)])).update(content);
  return hash.digest('hex');
}
