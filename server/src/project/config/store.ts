import path from 'node:path';
import type { FileSource } from '../files/source';
import { statOf } from '../files/walk';
import { CONFIG_NAME, DEFAULT_CONFIG, type Config } from './config';
import { loadConfig } from './load';

/** Finds the config that applies to a file: the nearest one above it, unless the user named one. */
export class ConfigStore {
  private readonly byFolder = new Map<string, Config>();
  private readonly byFile = new Map<string, Config>();

  constructor(
    private readonly source: FileSource,
    private readonly namedFile?: string,
  ) {}

  of(file: string): Config {
    return this.in(path.dirname(file));
  }

  in(folder: string): Config {
    if (this.namedFile) return this.load(this.namedFile);
    let config = this.byFolder.get(folder);
    if (!config) {
      const [file, parent] = [path.join(folder, CONFIG_NAME), path.dirname(folder)];
      const exists = this.source.hasBuffer(file) || statOf(file) !== undefined;
      config = exists ? this.load(file) : parent === folder ? DEFAULT_CONFIG : this.in(parent);
      this.byFolder.set(folder, config);
    }
    return config;
  }

  /** Every config file that has been needed so far. */
  loaded(): Config[] {
    return [...this.byFile.values()];
  }

  /** Forgets all configs if this file bears on one, and says whether it did. */
  invalidate(file: string): boolean {
    const bears = (config: Config): boolean => config.file === file || config.inputs.includes(file);
    if (path.basename(file) !== CONFIG_NAME && !this.loaded().some(bears)) return false;
    this.byFolder.clear();
    this.byFile.clear();
    return true;
  }

  private load(file: string): Config {
    const config = this.byFile.get(file) ?? loadConfig(file, this.source);
    this.byFile.set(file, config);
    return config;
  }
}
