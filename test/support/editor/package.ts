import path from 'node:path';
import { createVSIX } from '@vscode/vsce';
import { folder } from '../folder';

/** Packages what has been built, as `npm run package` does. */
export async function packageExtension() {
  const packagePath = path.join(folder(), 'podmit.vsix');
  await createVSIX({
    packagePath,
    dependencies: false,
    allowMissingRepository: true,
    rewriteRelativeLinks: false,
    readmePath: 'media/extension-page.md',
  });
  return packagePath;
}
