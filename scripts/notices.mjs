// The licences of the packages that end up in the bundles.
import fs from 'node:fs';
import path from 'node:path';

const RULE = '-'.repeat(80);

/**
 * @param {string[]} inputs The files that were bundled.
 * @returns {string}
 */
export function notices(inputs) {
  const folders = inputs.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
  const entries = new Set([...new Set(folders)].map(notice).sort());
  return ['Podmit contains the following packages, unmodified but for bundling.', ...entries].join(`\n\n${RULE}\n`);
}

/**
 * @param {string} folder
 * @returns {string}
 */
function notice(folder) {
  const { name, version, license, repository } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'));
  const texts = fs
    .readdirSync(folder)
    .filter((file) => /^(?:licen[cs]e|copying|notice|third-?party-?notices)/i.test(file))
    .map((file) => fs.readFileSync(path.join(folder, file), 'utf8').trim());
  if (!license && texts.length === 0) throw new Error(`${name} names no licence, so it cannot be bundled`);
  const source = repository ? `\nSource: ${repository.url ?? repository}` : '';
  return [`${name} ${version} (${license})${source}`, ...texts].join('\n\n');
}
