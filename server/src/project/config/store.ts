import path from 'node:path';
import { getOrCompute } from '../../util/collections';
import type { TrackedReads } from '../files/tracked-reads';
import { type Config, CONFIG_NAME, DEFAULT_CONFIG } from './config';
import { loadConfig } from './load';

/** Finds the config that applies to a file: the nearest one above it, unless the user named one. */
export class ConfigStore {
  private readonly byFolder = new Map<string, Config>();
  private readonly byFile = new Map<string, Config>();

  constructor(
    readonly reads: TrackedReads,
    private readonly namedFile?: string,
  ) {}

  of(file: string): Config {
    return this.in(path.dirname(file));
  }

  in(folder: string): Config {
    if (this.namedFile) return this.load(this.namedFile);
    return getOrCompute(this.byFolder, folder, () => {
      const file = path.join(folder, CONFIG_NAME);
      if (this.reads.exists(file)) return this.load(file);
      const parent = path.dirname(folder);
      return parent === folder ? DEFAULT_CONFIG : this.in(parent);
    });
  }

  private load(file: string): Config {
    return getOrCompute(this.byFile, file, () => loadConfig(file, this.reads));
  }
}
