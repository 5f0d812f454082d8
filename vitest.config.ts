import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

const BUILD = ['test/support/build.ts'];

function suite(name: string, options: TestProjectInlineConfiguration['test']): TestProjectInlineConfiguration {
  return { test: { name, include: [`test/${name}/**/*.test.ts`], setupFiles: ['test/support/seal.ts'], ...options } };
}

export default defineConfig({
  test: {
    projects: [
      suite('unit', { testTimeout: 120_000 }),
      suite('product', { globalSetup: BUILD, testTimeout: 60_000, hookTimeout: 60_000 }),
      suite('integration', { globalSetup: BUILD, testTimeout: 240_000, hookTimeout: 240_000, fileParallelism: false }),
      suite('editor', { globalSetup: BUILD, testTimeout: 240_000, hookTimeout: 240_000, fileParallelism: false }),
    ],
  },
});
