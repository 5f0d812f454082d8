import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('without a terminal, the demo prints its findings and exits 0', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', 'scripts/demo.ts'], {
    env: { ...process.env, NO_COLOR: '1' },
  });
  expect(stdout).toMatch(/deployment\.yaml:\d+[^]*\| .*run-as-non-root/);
  // With Helm the release has findings, and without it a note.
  expect(stdout).toMatch(
    / in Deployment storefront: |HelmRelease storefront was not checked, because helm was not found/,
  );
  expect(stdout).toMatch(/^verified +127\.0\.0\.1:\d+\/shop\/web:v1/m);
  expect(stdout).toMatch(/^unsigned +127\.0\.0\.1:\d+\/shop\/worker:v1/m);
});
