// Renderings are kept on disk, by the content of their inputs.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import { webChart } from '../support/chart-repository';
import { folder, read, writeFiles } from '../support/folder';
import { gitopsProject, HARDENED, within } from '../support/gitops';
import { restrictedSpec } from '../support/manifests';
import { base, contentsOf, overlay } from '../support/render';

/** A project whose Helm and Kustomize note each rendering. */
function counting(files: Record<string, unknown>) {
  const programs = folder({ log: '' });
  for (const name of ['helm', 'kustomize']) {
    const script = `#!/bin/sh\necho "${name} $1" >>"${programs}/log"\nexec "${which.sync(name)}" "$@"\n`;
    fs.writeFileSync(path.join(programs, name), script, { mode: 0o755 });
  }
  const project = gitopsProject(files, { PATH: `${programs}${path.delimiter}${process.env.PATH}` });
  const check = async () => {
    writeFiles(programs, { log: '' });
    const { stdout, code } = await project.text('check');
    return {
      stdout,
      code,
      renderings:
        read(programs, 'log')
          .match(/helm template|kustomize build/g)
          ?.sort() ?? [],
    };
  };
  return { ...project, programs, check };
}

const HARDENED_CHART = within('web', {
  ...webChart(),
  'values.yaml': { debug: false, image: { repository: 'web', tag: 'quite-private' }, ...HARDENED },
});
const CLEAN = { ...HARDENED_CHART, ...base(restrictedSpec()), ...overlay('prod') };

test('a clean chart and a clean overlay take one run each, and then none', async () => {
  const project = counting(CLEAN);
  expect(await project.check()).toMatchObject({ code: 0, renderings: ['helm template', 'kustomize build'] });
  expect(await project.check()).toMatchObject({ code: 0, renderings: [] });
});

test('a second run places findings without rendering', async () => {
  const project = counting({ ...within('web', webChart()), ...base(), ...overlay('prod') });
  const first = await project.check();
  expect(await project.check()).toEqual({ ...first, code: 1, renderings: [] });
});

test('only what has changed is rendered again, even if its size and time are the same', async () => {
  const project = counting(CLEAN);
  await project.check();
  const file = path.join(project.cwd, 'web/values.yaml');
  const { atime, mtime } = fs.statSync(file);
  fs.writeFileSync(file, read(file).replace('debug: false', 'debug: true '));
  fs.utimesSync(file, atime, mtime);
  const { code, renderings } = await project.check();
  expect([code, new Set(renderings)]).toEqual([1, new Set(['helm template'])]);
});

test('another version of the tool renders again', async () => {
  const project = counting(CLEAN);
  await project.check();
  const script = path.join(project.programs, 'helm');
  fs.writeFileSync(script, read(script).replace(which.sync('helm'), which.sync('helm3')));
  expect((await project.check()).renderings).toEqual(['helm template']);
});

test('no failure is kept', async () => {
  const project = counting(within('web', webChart('1.0.0', { 'templates/bad.yaml': '{{ fail "no" }}' })));
  await project.check();
  expect(await project.check()).toMatchObject({ code: 3, renderings: expect.arrayContaining(['helm template']) });
});

test('the cache shows nothing of a rendering, and a damaged one is not believed', async () => {
  const project = counting(CLEAN);
  const first = await project.check();
  const stored = contentsOf(project.env.PODMIT_CACHE_DIR);
  expect(Object.values(stored).join()).not.toMatch(/quite-private|Deployment/);
  for (const name of Object.keys(stored)) fs.appendFileSync(path.join(project.env.PODMIT_CACHE_DIR, name), 'x');
  expect(await project.check()).toEqual(first);
});
