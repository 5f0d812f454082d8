// Runs before every test file: loopback only, none of the developer's logins or cache, and repeatable properties.
import path from 'node:path';
import fc from 'fast-check';
import { afterAll } from 'vitest';
import { folder, removeFolders } from './folder';

const home = folder();
process.env.PODMIT_ALLOWED_HOSTS = '127.0.0.1';
process.env.PODMIT_CACHE_DIR = path.join(home, 'cache');
process.env.DOCKER_CONFIG = path.join(home, 'docker');
process.env.XDG_RUNTIME_DIR = home;
process.env.XDG_CONFIG_HOME = home;
delete process.env.REGISTRY_AUTH_FILE;

// Windows spells it `Path`, and Wine does not.
if (process.platform === 'win32') {
  const folders = process.env.PATH;
  delete process.env.PATH;
  process.env.Path = folders;
}

fc.configureGlobal({
  seed: Number(process.env.PODMIT_TEST_SEED ?? 1),
  numRuns: Number(process.env.PODMIT_TEST_RUNS ?? 200),
});
afterAll(removeFolders);
