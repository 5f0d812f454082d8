// Lets `npm start` and `npm test` work on a fresh clone: installs the locked packages if any is missing or differs.
import { execSync } from 'node:child_process';
import fs from 'node:fs';

/** @param {string} folder */
function manifest(folder) {
  const file = `${folder}/package.json`;
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : {};
}

const wanted = Object.entries(manifest('.').devDependencies);
if (wanted.some(([name, version]) => manifest(`node_modules/${name}`).version !== version)) {
  // A global install from git, which is how pre-commit installs a hook, passes its own flags on to this command.
  const here = '--global=false --prefix .';
  execSync(`npm ci ${here} --include=dev --ignore-scripts --loglevel=error`, { stdio: 'inherit' });
}
