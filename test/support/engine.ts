// The few functions that every rule and fix case goes through.
import path from 'node:path';
import { FileView } from '../../server/src/deploy/file-view';
import { locate } from '../../server/src/deploy/locate';
import { plainFile, plainRendering } from '../../server/src/deploy/plain';
import { Sources } from '../../server/src/deploy/sources';
import { analyse } from '../../server/src/engine/analyse';
import type { Environment, TextOptions } from '../../server/src/engine/environment';
import type { FileEdit } from '../../server/src/findings/fix';
import { fixInBulk } from '../../server/src/fix/bulk';
import { Draft, type FixContext } from '../../server/src/fix/draft';
import { QuickFixes } from '../../server/src/fix/quick-fixes';
import { Files } from '../../server/src/project/files/files';
import { TrackedReads } from '../../server/src/project/files/tracked-reads';
import { bufferOf } from '../../server/src/project/files/text';
import { type ImageUser, userFault } from '../../server/src/rules/image-user';
import { applySplices } from '../../server/src/yaml/span';
import { toYaml } from './folder';

/** A text, an object, or one object for each document. */
export type Source = string | object;

/** The environment and the way of reading a text, in one. `user` is what every image, or each, is known to run as. */
export type Context = Partial<Environment> & TextOptions & { user?: string | Record<string, ImageUser> };

export const textOf = (source: Source) => (typeof source === 'string' ? source : toYaml(...[source].flat()));

export const analysed = (source: Source, context?: Context) => analyse(textOf(source), { id: 0, ...context }, context);

export const rules = (source: Source, context?: Context) =>
  analysed(source, context)
    .findings.map(({ rule }) => rule)
    .sort();

/** Each finding as `rule: underlined text`, in file order. */
export function underlined(source: Source, context?: Context) {
  const { text, findings } = analysed(source, context);
  return findings.map(({ rule, span }) => `${rule}: ${text.slice(span.start, span.end)}`);
}

export const checks = (source: Source, context?: Context) =>
  analysed(source, context).workloads.flatMap((workload) => workload.checks);

const FILE = path.resolve('/project/file.yaml');

/** A project of one plain file, which is on no disk. */
function projectOf(source: Source, { user, ...context }: Context = {}) {
  const files = new Files();
  files.setBuffer(FILE, bufferOf(textOf(source)));
  const sources = new Sources(path.dirname(FILE), new TrackedReads(files));
  const target = { id: FILE, target: plainFile(FILE), clusters: [undefined], environment: { id: 0, ...context } };
  const render: FixContext['render'] = async (_, edited) =>
    plainRendering(target, edited, analyse(edited.text(FILE)!, target.environment));
  const project: FixContext = {
    sources,
    render,
    placementsIncluding: () => [],
    plainPlacements: () => [target],
    current: async () => locate(await render(target, sources)),
    userOf: ({ text }) =>
      Promise.resolve(typeof user === 'string' ? { written: user, fault: userFault(user) } : user?.[text]),
  };
  return { project, target };
}

const applied = (source: Source, [edit]: readonly FileEdit[]) => applySplices(textOf(source), edit?.splices ?? []);

/** The lightbulb of each finding, with the text that each of its fixes leaves. */
export async function menus(source: Source, context?: Context) {
  const { project, target } = projectOf(source, context);
  const start = new Draft(project);
  const rendering = (await start.located(target))!;
  const [engine, view] = [new QuickFixes(start, FILE), new FileView(FILE, textOf(source), [rendering])];
  const all = rendering.analysis.findings.map(async (finding) => {
    const { fixes, whyNone } = await engine.menuFor(finding, view.occurrencesOfFinding(finding));
    return {
      whyNone,
      fixes: fixes.map(({ title, edits }) => ({ rule: finding.rule, title, text: applied(source, edits) })),
    };
  });
  return Promise.all(all);
}

/** Every quick fix that is offered, apart from "Make NAME restricted". */
export const offers = async (source: Source, context?: Context) =>
  (await menus(source, context)).flatMap(({ fixes }) => fixes).filter(({ title }) => !title.startsWith('Make '));

export async function bulkFix(source: Source, context?: Context) {
  const { project, target } = projectOf(source, context);
  const fix = await fixInBulk(project, [target], { isInScope: () => true, whyProtected: () => undefined });
  return { ...fix, text: applied(source, fix.edits) };
}

export const hardened = async (source: Source, context?: Context) => (await bulkFix(source, context)).text;
