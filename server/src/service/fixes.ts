// Every edit that Podmit offers. This lends the fix engine a project, and leaves the rest to it.
import { setTimeout as delay } from 'node:timers/promises';
import { FileView } from '../deploy/file-view';
import { locate } from '../deploy/locate';
import { NotRendered, unless } from '../deploy/not-rendered';
import { isFailed } from '../deploy/notes';
import { PlainFile } from '../deploy/plain';
import { Sources } from '../deploy/sources';
import type { Target } from '../deploy/target';
import type { Environment } from '../engine/environment';
import type { Finding } from '../findings/finding';
import type { FileEdit } from '../findings/fix';
import { type BulkFix, type BulkOptions, fixInBulk, isGenerated } from '../fix/bulk';
import { Draft, type FixContext } from '../fix/draft';
import { addDigests, type PinRequest } from '../fix/pin';
import { type FixMenu, QuickFixes } from '../fix/quick-fixes';
import type { ImageUse } from '../kubernetes/image-use';
import type { Level } from '../kubernetes/standard';
import { type FixOverrides, overridden } from '../project/environment';
import { relativePath } from '../project/files/paths';
import { TrackedReads } from '../project/files/tracked-reads';
import { LookupError, NotCached } from '../registry/errors';
import { getOrCompute, groupBy, isDefined } from '../util/collections';
import { weakMemo } from '../util/memo';
import { untilAborted } from '../util/tasks';
import { DEFAULT_TIMEOUT_MS, digestToPin, type VerifiedImage } from './images';
import type { Project } from './project';
import type { CheckedFile, Workspace, WorkspaceSettings } from './workspace';

/** Editors ask for fixes after every keystroke and cancel the request before. Only one that outlives this renders. */
const SETTLE_MS = 300;

export interface BulkRequest extends Pick<BulkOptions, 'isChosen' | 'onlyNamespaces'> {
  /** The files that the user asked about. All workloads of their charts and overlays are fixed, unless `ownOnly`. */
  readonly files: readonly string[];
  readonly ownOnly?: boolean;
  /** Narrows `files` to the charts and overlays that share lines with these, however indirectly. */
  readonly around?: readonly string[];
  /** The files that the user named. These are edited even if they are marked as generated. */
  readonly named: readonly string[];
  /** The level to harden for, if not the one in force. */
  readonly level?: Level;
  /** The UID to set where a pod must not run as root and names none. */
  readonly runAsUser?: number;
  /** Why a file cannot be written, as a clause, if that is so. */
  readonly whyUnwritable?: (file: string) => string | undefined;
  readonly signal?: AbortSignal;
}

export interface Pins {
  readonly edits: readonly FileEdit[];
  readonly pinned: number;
  /** The verified images that could not be pinned. */
  readonly declined: readonly { readonly image: string; readonly digest: string; readonly reason: string }[];
}

/** The fixes for each of some findings of a file. */
export async function quickFixes(
  workspace: Workspace,
  stale: CheckedFile,
  findings: readonly Finding[],
  signal?: AbortSignal,
): Promise<FixMenu[]> {
  if (findings.length === 0) return [];
  const { file, project } = stale;
  if (project.renderings?.isPending(file)) {
    await delay(SETTLE_MS, undefined, { signal });
    await workspace.render([file], signal);
  }
  const start = new Draft(contextFor(workspace, project, signal, { known: stale }));
  const views = await viewsOf(start, stale);
  const engine = new QuickFixes(start, file);
  const menus = findings.map((finding) => {
    const occurrences = views.map((view) => view.occurrencesOfFinding(finding)).find(({ length }) => length > 0);
    return engine.menuFor(finding, occurrences ?? []);
  });
  return Promise.all(menus);
}

/** The bulk fix, in parts that can be written one by one. It writes nothing itself. */
export async function bulkFixes(workspace: Workspace, request: BulkRequest): Promise<BulkFix[]> {
  const { files, ownOnly, isChosen, named, whyUnwritable, signal } = request;
  const { onlyNamespaces = workspace.settings.onlyNamespaces } = request;
  await workspace.render(files, signal);
  const isExcluded = (file: string): boolean => workspace.configs.of(file).excludes(file);
  const isAround = ({ targets }: { readonly targets: readonly Target[] }): boolean =>
    request.around?.some((file) => targets.some((target) => target.manifest === file || target.includes(file))) ?? true;
  const fixes: BulkFix[] = [];
  const overrides = overridesFor(request, workspace.settings);
  for (const [project, own] of workspace.byProject(files)) {
    for (const group of groupsOf(project, own).filter(isAround)) {
      signal?.throwIfAborted();
      const context = contextFor(workspace, project, signal, { overrides });
      const whyProtected = (file: string): string | undefined => {
        const name = relativePath(project.root, file);
        if (isExcluded(file)) return `the config excludes ${name}`;
        if (!named.includes(file) && isGenerated(context.sources.text(file) ?? ''))
          return `${name} is marked as generated`;
        return whyUnwritable?.(file);
      };
      const isInScope = (file: string): boolean => !isExcluded(file) && (!ownOnly || files.includes(file));
      const targets = [...group.targets, ...group.plainFiles.map((file) => context.plainFile(file))];
      fixes.push(await fixInBulk(context, targets, { isInScope, isChosen, onlyNamespaces, whyProtected }));
    }
  }
  return fixes;
}

/** A fix must see every workload that it reaches, also in the namespaces that are not reported. */
function overridesFor(
  { level, runAsUser }: BulkRequest,
  { onlyNamespaces }: WorkspaceSettings,
): FixOverrides | undefined {
  if (level === undefined && runAsUser === undefined && onlyNamespaces === undefined) return undefined;
  return { flags: level && { level }, runAsUser, onlyNamespaces: undefined };
}

/** Pins those of the images that were verified. */
export async function pins(
  workspace: Workspace,
  images: readonly VerifiedImage[],
  signal?: AbortSignal,
): Promise<Pins> {
  const wanted = images.filter(({ image, verdict }) => digestToPin(image, verdict));
  const edits: FileEdit[] = [];
  const declined: Pins['declined'][number][] = [];
  for (const [project, own] of groupBy(wanted, ({ checked }) => checked.project)) {
    const start = new Draft(contextFor(workspace, project, signal));
    const requests = new Map<PinRequest, string>();
    for (const [checked, inFile] of groupBy(own, (verified) => verified.checked)) {
      const views = await viewsOf(start, checked);
      for (const { image, verdict } of inFile) {
        const occurrences = views.map((view) => view.occurrencesOfImage(image)).find(({ length }) => length > 0);
        requests.set({ occurrences: occurrences ?? [], digest: verdict.digest ?? '' }, image.use.text);
      }
    }
    const result = await addDigests(start, [...requests.keys()]);
    edits.push(...result.edits);
    for (const [request, { reason }] of result.declined) {
      declined.push({ image: requests.get(request) ?? '', digest: request.digest, reason });
    }
  }
  return { edits, declined, pinned: wanted.length - declined.length };
}

/** What a file's report was made from: its renderings, and failing those its own text. */
async function viewsOf(start: Draft, { file, text, project }: CheckedFile): Promise<FileView[]> {
  const own = [await start.located(start.context.plainFile(file))].filter(isDefined);
  return [project.renderings?.resultsOf(file) ?? [], own].map((results) => new FileView(file, text, results));
}

/** What is fixed together: charts and overlays that share a file, or one plain file. */
function groupsOf({ renderings }: Project, files: readonly string[]): { targets: Target[]; plainFiles: string[] }[] {
  const asked = new Set(files.flatMap((file) => renderings?.targetsOf(file) ?? []));
  const hasRendered = (file: string): boolean =>
    renderings?.resultsOf(file).some((result) => !isFailed(result) && result.target.includes(file)) === true;
  const groups = [];
  for (const first of asked) {
    // The set grows while it is walked, until no other target shares a file with it.
    const targets = new Set([first]);
    const shared = new Set<string>();
    const plainFiles = new Set<string>();
    for (const target of targets) {
      asked.delete(target);
      for (const file of [...target.files(), target.manifest]) if (!hasRendered(file)) plainFiles.add(file);
      for (const file of [...target.files(), ...(target.declaration?.inputFiles ?? [])].filter(
        (one) => !shared.has(one),
      )) {
        shared.add(file);
        for (const other of renderings?.targetsOf(file) ?? []) if (asked.has(other)) targets.add(other);
      }
    }
    groups.push({ targets: [...targets], plainFiles: [...plainFiles] });
  }
  const grouped = new Set(groups.flatMap(({ plainFiles }) => plainFiles));
  const alone = files.filter((file) => !grouped.has(file) && !renderings?.ownersOf(file).length);
  return [...groups, ...alone.map((file) => ({ targets: [], plainFiles: [file] }))];
}

/** `known` is a check whose parsed documents can be used again. */
function contextFor(
  workspace: Workspace,
  project: Project,
  signal: AbortSignal | undefined,
  { known, overrides }: { readonly known?: CheckedFile; readonly overrides?: FixOverrides } = {},
): FixContext {
  const users = new Map<string, Promise<string | undefined>>();
  const { renderings, root } = project;
  const reads = new TrackedReads(workspace.files);
  const sources = renderings?.sourcesAt(reads) ?? new Sources(root, reads);
  const plainFiles = new Map<string, PlainFile>();
  const plainFile = (file: string): PlainFile =>
    getOrCompute(plainFiles, file, () => {
      const owners = renderings?.unrenderedOwnersOf(file) ?? [];
      return new PlainFile(file, owners, file === known?.file ? known.analysis : undefined);
    });
  const adjusted = weakMemo((usual: Environment) => (overrides ? overridden(usual, overrides) : usual));
  const render: FixContext['render'] = (target, edited, options) => {
    signal?.throwIfAborted();
    const environment = adjusted(project.environmentFor(workspace.configs.of(target.manifest)));
    if (renderings && target.via) return renderings.render(target, edited, { ...options, signal, environment });
    return Promise.resolve(
      plainFile(target.manifest).render(edited, environment, renderings?.namespaces.known(environment)),
    );
  };
  return {
    sources,
    render,
    targetsIncluding: async (file) => (await renderings?.targetsIncluding(file, signal)) ?? [],

    plainFile,

    async current(target) {
      if (!renderings || !target.via) return locate(await render(target, sources));
      await untilAborted(renderings.update(target), signal);
      const result = renderings.resultOf(target);
      if (!result || isFailed(result)) return undefined;
      return overrides ? unless(NotRendered, async () => locate(await render(target, sources))) : result;
    },
    userOf: (use) => getOrCompute(users, use.text, () => cachedUser(workspace, use)),
  };
}

async function cachedUser(workspace: Workspace, { reference }: ImageUse): Promise<string | undefined> {
  if (!reference) return undefined;
  const options = { network: 'never', evidenceMaxAgeMs: Infinity, timeoutMs: DEFAULT_TIMEOUT_MS } as const;
  try {
    return await (await workspace.inspector()).inspect(reference, options).user();
  } catch (error) {
    if (error instanceof NotCached || error instanceof LookupError) return undefined;
    throw error;
  }
}
