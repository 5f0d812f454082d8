import { execFileSync } from 'node:child_process';

/** Suites that run the built product build it first, so that they never test a stale one. */
export default function build() {
  execFileSync(process.execPath, ['esbuild.mjs'], { stdio: 'inherit' });
}
