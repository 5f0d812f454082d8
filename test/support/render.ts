// Charts and overlays to test with, and short ways to say what Podmit made of them.
import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import type { Fix } from '../../server/src/findings/fix';
import { bufferOf } from '../../server/src/project/files/text';
import { quickFixes } from '../../server/src/service/fixes';
import { Workspace } from '../../server/src/service/workspace';
import { applySplices } from '../../server/src/yaml/span';
import { report } from './command';
import { folder, read } from './folder';
import { BARE_SPEC, deployment } from './manifests';

type Files = Record<string, unknown>;

/** The files of a chart in a folder of its name. */
export function chart(name: string, files: Files, metadata: object = {}) {
  const all = {
    'Chart.yaml': { apiVersion: 'v2', name: path.basename(name), version: '1.0.0', ...metadata },
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([file, content]) => [`${name}/${file}`, content]));
}

/** The folder `base`, with the Deployment `web`. */
export const base = (spec: object = BARE_SPEC) => ({
  'base/web.yaml': deployment(spec),
  'base/kustomization.yaml': { resources: ['web.yaml'] },
});

/** An overlay on `base`. */
export const overlay = (name: string, fields: object = {}) => ({
  [`${name}/kustomization.yaml`]: { resources: ['../base'], ...fields },
});

/** A strategic-merge patch for the pod spec of `base`. */
export const patchOf = (spec: object) => ({ ...deployment(), spec: { template: { spec } } });

/** A PATH that has only these programs, such as `{ helm: 'helm3' }`. It throws if one is not installed. */
export function pathWith(programs: Record<string, string>) {
  const dir = folder();
  for (const [name, program] of Object.entries(programs)) fs.symlinkSync(which.sync(program), path.join(dir, name));
  return dir;
}

/** A PATH whose only program runs a script in Node. */
export function pathWithScript(name: string, script: string) {
  const dir = folder({
    'script.cjs': script,
    [name]: `#!/bin/sh\nexec "${process.execPath}" "\${0%/*}/script.cjs" "$@"\n`,
    [`${name}.cmd`]: `@"${process.execPath}" "%~dp0script.cjs" %*\r\n`,
  });
  fs.chmodSync(path.join(dir, name), 0o755);
  return dir;
}

/** Runs the command. `places` has the rules found on each line, by `file: text of the line`. */
export async function runIn(cwd: string, args: string[] = ['check'], env?: Record<string, string>) {
  const run = await report(args, { cwd, env });
  const placeOf = ({ path: file, line }: { path: string; line: number }) =>
    `${file}: ${read(cwd, file).split('\n')[line - 1]!.trim()}`;
  const places: Record<string, string[]> = {};
  for (const finding of run.findings) (places[placeOf(finding)] ??= []).push(finding.rule);
  const whyNotRendered = run.findings.filter(({ rule }) => rule === 'not-rendered').map(({ message }) => message);
  return { ...run, places, placeOf, whyNotRendered };
}

/** The text of every file below a folder, by its relative name. */
export function contentsOf(dir: string) {
  const names = fs.readdirSync(dir, { recursive: true, encoding: 'utf8' });
  const files = names.filter((name) => fs.lstatSync(path.join(dir, name)).isFile());
  return Object.fromEntries(files.map((name) => [name.replaceAll(path.sep, '/'), read(dir, name)]));
}

/** The service as an editor uses it, with files named from the project's root. */
export function editorOn(root: string, renderForbidden?: string, cacheDir?: string) {
  const onError = (error: unknown) => {
    throw error;
  };
  const workspace = new Workspace(
    { folders: [root], renderForbidden, locatesImages: true, registries: { cacheDir } },
    onError,
  );
  const at = (name: string) => path.join(root, name);
  const findings = async (name: string) => (await workspace.check(at(name))).report.findings;
  const text = (name: string) => workspace.files.read(at(name)).text!;
  /** The lightbulb of the file's first finding. */
  const menu = async (name: string) => {
    const checked = await workspace.check(at(name));
    return (await quickFixes(workspace, checked, checked.report.findings.slice(0, 1)))[0]!;
  };
  return {
    workspace,
    findings,
    text,
    menu,
    type: (name: string, typed: string) => workspace.setBuffer(at(name), bufferOf(typed)),
    render: (name: string) => workspace.render([at(name)]),
    /** Each finding as `rule: underlined text`. */
    underlined: async (name: string) =>
      (await findings(name)).map(({ rule, span }) => `${rule}: ${text(name).slice(span.start, span.end)}`),
    apply: ({ edits }: Fix) => {
      for (const edit of edits) workspace.setBuffer(edit.file, bufferOf(applySplices(edit.text, edit.splices)));
    },
  };
}
