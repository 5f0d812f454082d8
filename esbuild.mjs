// Bundles the command (which is also the language server) and the extension into dist/.
import fs from 'node:fs';
import { build } from 'esbuild';

const common = { bundle: true, platform: 'node', target: 'node20', minify: true, metafile: true, logLevel: 'warning' };

fs.rmSync('dist', { recursive: true, force: true });
await Promise.all([
  // Split, so that `podmit check` never parses the signature, policy or protocol code.
  build({
    ...common,
    entryPoints: { podmit: 'server/src/cli/main.ts' },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    banner: {
      js: "import { createRequire as $require } from 'node:module'; const require = $require(import.meta.url);",
    },
  }),
]);
