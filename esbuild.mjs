// Bundles the command (which is also the language server) and the extension into dist/, with their licence notices.
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { notices } from './scripts/notices.mjs';

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  // The package's build for Node reads `process.env` for each token, which is slow. The code is otherwise the same.
  alias: {
    yaml: './node_modules/yaml/browser/index.js',
    // Its other build loads its parts in a way that cannot be bundled.
    'jsonc-parser': './node_modules/jsonc-parser/lib/esm/main.js',
  },
  minify: true,
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
};

/**
 * esbuild makes a chunk for each set of lazy modules that share some code, and each chunk delays the start. If every
 * lazy module imports the whole core, the core stays one chunk.
 */
const keepCoreWhole = {
  name: 'keep-core-whole',
  setup(bundler) {
    const core = JSON.stringify(path.resolve('server/src/service/workspace.ts'));
    bundler.onResolve({ filter: /^\./ }, ({ kind, resolveDir, path: name }) =>
      kind === 'dynamic-import' ? { namespace: 'lazy', path: path.relative('.', path.join(resolveDir, name)) } : null,
    );
    bundler.onLoad({ namespace: 'lazy', filter: /./ }, ({ path: file }) => ({
      contents: `import ${core}; export * from ${JSON.stringify(path.resolve(file))};`,
      resolveDir: '.',
    }));
  },
};

fs.rmSync('dist', { recursive: true, force: true });
const results = await Promise.all([
  // Split, so that `podmit check` never parses the signature, policy or protocol code.
  build({
    ...common,
    entryPoints: { podmit: 'server/src/cli/main.ts', worker: 'server/src/lsp/worker.ts' },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    plugins: [keepCoreWhole],
    chunkNames: 'chunks/[name]-[hash]',
    banner: {
      js: "import { createRequire as $require } from 'node:module'; const require = $require(import.meta.url);",
    },
  }),
  build({
    ...common,
    entryPoints: ['client/src/extension.ts'],
    outfile: 'dist/extension.cjs',
    format: 'cjs',
    external: ['vscode'],
  }),
]);
fs.writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  notices(results.flatMap(({ metafile }) => Object.keys(metafile.inputs))),
);
