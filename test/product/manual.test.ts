// The manual stays true: its outputs are real, its links lead somewhere, and its reference is complete.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { createProgram } from '../../server/src/cli/program';
import { read } from '../support/folder';
import { GUIDES, markdownIn, PAGES, withOutputs } from '../support/manual';

test.each(GUIDES)('%s shows what its commands print', async (page) => {
  await expect(await withOutputs(page)).toMatchFileSnapshot(path.resolve(page));
});

const withoutBlocks = (page: string) => read(page).replace(/^```[^]*?^```$/gm, '');

/** As GitHub makes them of the headings. */
function anchorsOf(page: string) {
  const headings = withoutBlocks(page).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('every link leads to a file, and to a heading that it has', () => {
  const pages = [...PAGES, ...['docs/rules', 'media', 'media/walkthrough'].flatMap(markdownIn)];
  const links = pages.flatMap((page) => {
    const targets =
      withoutBlocks(page)
        .replace(/`[^`]*`/g, '')
        .match(/(?<=\]\()(?!\w+:)[^)]+/g) ?? [];
    return targets.map((target) => ({ page, target }));
  });
  const broken = links.filter(({ page, target }) => {
    const [name, anchor] = target.split('#');
    const file = name ? path.join(path.dirname(page), name) : page;
    return !fs.existsSync(file) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(pages.length);
  expect(broken).toEqual([]);
});

test('every page that the code names exists', () => {
  const files = ['server/src', 'client/src', 'shared', 'scripts', 'test'].flatMap((dir) =>
    fs.readdirSync(dir, { recursive: true, encoding: 'utf8' }).map((name) => path.join(dir, name)),
  );
  const named = ['package.json', ...files.filter((file) => /\.(ts|[cm]js)$/.test(file))].flatMap(
    (file) => read(file).match(/(?<![\w/])docs\/[\w/-]+\.(md|png)/g) ?? [],
  );
  expect(named.filter((page) => !fs.existsSync(page))).toEqual([]);
});

const missingFrom = (page: string, names: string[]) =>
  names.filter((name) => !new RegExp(`[\`.]${name}[\`. ]`).test(read(page)));

test('the README lists every page', () => {
  expect(markdownIn('docs').filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('the reference has every command and flag', () => {
  const { commands } = createProgram();
  const flags = commands.filter((each) => each.name() !== 'lsp').flatMap(({ options }) => options);
  const names = [...commands.map((each) => each.name()), ...flags.map(({ long }) => long!)];
  expect(missingFrom('docs/command-line.md', names)).toEqual([]);
});

test('the reference has every key of the config', () => {
  const keys: string[] = [];
  JSON.parse(read('schemas/podmit.schema.json'), (key, value) => {
    if (key === 'properties') keys.push(...Object.keys(value));
    return value;
  });
  expect(missingFrom('docs/configuration.md', keys)).toEqual([]);
});

test('the reference has every setting, and every command of the palette', () => {
  const { commands, configuration, menus } = JSON.parse(read('package.json')).contributes;
  const idsOf = (entries: { command: string }[]) => entries.map(({ command }) => command);
  const hidden = idsOf(menus.commandPalette.filter(({ when }: { when: string }) => when === 'false'));
  const names = [...idsOf(commands).filter((id) => !hidden.includes(id)), ...Object.keys(configuration.properties)];
  expect(missingFrom('docs/editor.md', names)).toEqual([]);
});
