// Every edit that Podmit offers. This lends the fix engine a project, and leaves the rest to it.
import { setTimeout as delay } from 'node:timers/promises';
import { type FixOverrides, overridden } from '../cluster/facts';
import { analyseFile } from '../deploy/as-it-stands';
import { FileView } from '../deploy/file-view';
import { locate } from '../deploy/locate';
import { NotRendered, unless } from '../deploy/not-rendered';
import { isFailed } from '../deploy/notes';
import { plainFile, plainRendering } from '../deploy/plain';
import { Sources } from '../deploy/sources';
import type { Placement, Target } from '../deploy/target';
import type { Analysis } from '../engine/analyse';
import type { Environment } from '../engine/environment';
import type { Finding } from '../findings/finding';
import type { FileEdit } from '../findings/fix';
import { type BulkFix, type BulkOptions, fixInBulk } from '../fix/bulk';
import { Draft, type FixContext } from '../fix/draft';
import { addDigests, type PinRequest } from '../fix/pin';
import { type FixMenu, QuickFixes } from '../fix/quick-fixes';
import type { ImageUse } from '../kubernetes/image-use';
import type { Level } from '../kubernetes/standard';
import type { Config } from '../project/config/config';
import { relativePath } from '../project/files/paths';
import { isGenerated } from '../project/files/text';
import { TrackedReads } from '../project/files/tracked-reads';
import { type ImageUser, imageUser } from '../rules/image-user';
import { getOrCompute, groupBy, isDefined } from '../util/collections';
import { lazy, weakMemo } from '../util/memo';
import { untilAborted } from '../util/tasks';
import { type CheckedFile, ownGroups } from './check-file';
import type { WorkspaceSettings } from './host';
import { cachedUser, type ImageUsers, notLookedUp } from './image-users';
import { digestToPin, type VerifiedImage } from './images';
import type { Project } from './project';
import type { Workspace } from './workspace';

/** Editors ask for fixes after every keystroke and cancel the request before. Only one that outlives this renders. */
const SETTLE_MS = 300;

export type UserSource = FixContext['userOf'];

export interface BulkRequest extends Pick<BulkOptions, 'isChosen' | 'onlyNamespaces'> {
  /** The files that the user asked about. All workloads of their charts and overlays are fixed, unless `ownOnly`. */
  readonly files: readonly string[];
  readonly ownOnly?: boolean;
  /** Narrows `files` to the charts and overlays that share lines with these, however indirectly. */
  readonly sharingLinesWith?: readonly string[];
  /** The files that the user named. These are edited even if they are marked as generated. */
  readonly named: readonly string[];
  /** The level to harden for, if not the one in force. */
  readonly level?: Level;
  /** The UID to set where a pod must not run as root and names none. */
  readonly runAsUser?: number;
  /** Why a file cannot be written, as a clause, if that is so. */
  readonly whyUnwritable?: (file: string) => string | undefined;
  /** Asks the registries for the users that the fix depends on. Without it, only the cache is asked. */
  readonly lookUpUsers?: (images: readonly ImageUse[]) => Promise<ImageUsers>;
  readonly signal?: AbortSignal;
}

export interface Pins {
  readonly edits: readonly FileEdit[];
  readonly pinned: number;
  /** The verified images that could not be pinned. */
  readonly declined: readonly { readonly image: string; readonly digest: string; readonly reason: string }[];
}

/** The fixes for each of some findings of a file. Without `users`, only the cache says whom an image runs as. */
export async function quickFixes(
  workspace: Workspace,
  stale: CheckedFile,
  findings: readonly Finding[],
  signal?: AbortSignal,
  users?: UserSource,
): Promise<FixMenu[]> {
  if (findings.length === 0) return [];
  const { file, project } = stale;
  if (stale.provisional && project.admissions) {
    await delay(SETTLE_MS, undefined, { signal });
    await workspace.render([file], signal);
  }
  const configs = lazy(() =>
    configsOf(workspace, project, { placements: project.admissions?.placementsOf(file) ?? [], plainFiles: [file] }),
  );
  const userOf: UserSource | undefined =
    users && (async (use) => ((await notLookedUp(use, configs())) ? cachedUser(workspace, use) : users(use)));
  const start = new Draft(contextFor(workspace, project, signal, { known: stale, userOf }));
  const views = await viewsOf(start, stale);
  const engine = new QuickFixes(start, file);
  const menus = findings.map((finding) => {
    const { rule, image: use, span } = finding;
    if (rule === imageUser.id && use)
      return engine.menuForUser(
        views.map((view) => view.occurrencesOfImage({ use, span })).find(({ length }) => length > 0) ?? [],
      );
    const occurrences = views.map((view) => view.occurrencesOfFinding(finding)).find(({ length }) => length > 0);
    return engine.menuFor(finding, occurrences ?? []);
  });
  return Promise.all(menus);
}

/** The bulk fix, in parts that can be written one by one. It writes nothing itself. */
export function bulkFixes(workspace: Workspace, request: BulkRequest): Promise<BulkFix[]> {
  return workspace.holding(request.files, () => fixEachGroup(workspace, request));
}

async function fixEachGroup(workspace: Workspace, request: BulkRequest): Promise<BulkFix[]> {
  const { files, ownOnly, isChosen, named, whyUnwritable, lookUpUsers, signal } = request;
  const { onlyNamespaces = workspace.settings.onlyNamespaces } = request;
  await workspace.render(files, signal);
  const isExcluded = (file: string): boolean => workspace.configs.of(file).excludes(file);
  const sharesLines = ({ placements }: FixGroup): boolean =>
    request.sharingLinesWith?.some((file) =>
      placements.some(({ target }) => target.manifest === file || target.includes(file)),
    ) ?? true;
  const overrides = overridesFor(request, workspace.settings);
  const fixGroup = (project: Project, group: FixGroup, userOf?: UserSource): Promise<BulkFix> => {
    signal?.throwIfAborted();
    const context = { ...contextFor(workspace, project, signal, { overrides, userOf }), looksUpUsers: !!userOf };
    const whyProtected = (file: string): string | undefined => {
      const name = relativePath(project.root, file);
      if (isExcluded(file)) return `the config excludes ${name}`;
      if (!named.includes(file) && isGenerated(context.sources.text(file) ?? ''))
        return `${name} is marked as generated`;
      return whyUnwritable?.(file);
    };
    const isInScope = (file: string): boolean => !isExcluded(file) && (!ownOnly || files.includes(file));
    const plain = group.plainFiles
      .flatMap((file) => context.plainPlacements(file))
      .filter(({ clusters }) => project.selected(clusters).length > 0);
    return fixInBulk(context, [...group.placements, ...plain], { isInScope, isChosen, onlyNamespaces, whyProtected });
  };

  // A first try shows whose users matter. Those are looked up all at once, and the groups that asked are tried again.
  const groups = [...workspace.byProject(files)].flatMap(([project, own]) =>
    groupsOf(project, own)
      .filter(sharesLines)
      .map((group) => ({ project, group })),
  );
  const fixes: (BulkFix | undefined)[] = [];
  const known = new Map<string, ImageUser | undefined>();
  for (;;) {
    const wanted = new Map<string, ImageUse>();
    for (const [index, { project, group }] of groups.entries()) {
      if (fixes[index]) continue;
      const configs = lazy(() => configsOf(workspace, project, group));
      let isProvisional = false;
      const userOf: UserSource = async (use) => {
        const user = (await notLookedUp(use, configs())) ?? known.get(use.text);
        if (user || known.has(use.text)) return user;
        wanted.set(use.text, use);
        isProvisional = true;
        return undefined;
      };
      const fix = await fixGroup(project, group, lookUpUsers && userOf);
      if (!isProvisional) fixes[index] = fix;
    }
    if (wanted.size === 0) return fixes.filter(isDefined);
    const users = await lookUpUsers?.([...wanted.values()]);
    for (const image of wanted.keys()) known.set(image, users?.get(image));
  }
}

/** Those that hold for any of the group's files, in any of its clusters. */
function configsOf(workspace: Workspace, project: Project, { placements, plainFiles }: FixGroup): Config[] {
  const files = [...plainFiles, ...placements.flatMap(({ target }) => [target.manifest, ...target.files()])];
  const ofClusters = placements.flatMap(({ target, clusters }) =>
    clusters.map((cluster) => project.clusters.configIn(cluster, target.manifest)),
  );
  return [...new Set([...files.map((file) => workspace.configs.of(file)), ...ofClusters])];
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
  const own = await Promise.all(start.context.plainPlacements(file).map((placement) => start.located(placement)));
  return [project.admissions?.resultsOf(file) ?? [], own.filter(isDefined)].map(
    (results) => new FileView(file, text, results),
  );
}

/** What is fixed together: charts and overlays that share a file, or one plain file. */
interface FixGroup {
  readonly placements: readonly Placement[];
  readonly plainFiles: readonly string[];
}

function groupsOf({ admissions }: Project, files: readonly string[]): FixGroup[] {
  const placementsOf = (file: string): Placement[] => admissions?.placementsOf(file) ?? [];
  const asked = new Map(files.flatMap(placementsOf).map((placement) => [placement.id, placement]));
  const hasRendered = (file: string): boolean =>
    admissions?.resultsOf(file).some((result) => !isFailed(result) && result.target.includes(file)) === true;
  const groups: FixGroup[] = [];
  for (const first of asked.values()) {
    // The list grows while it is walked, until no other target shares a file with it.
    const placements = [first];
    const shared = new Set<string>();
    const own = new Set<string>();
    asked.delete(first.id);
    for (const { target } of placements) {
      for (const file of [...target.files(), target.manifest]) own.add(file);
      for (const file of [...target.files(), ...(target.declaration?.inputFiles ?? [])].filter(
        (one) => !shared.has(one),
      )) {
        shared.add(file);
        placements.push(...placementsOf(file).filter(({ id }) => asked.delete(id)));
      }
    }
    groups.push({ placements, plainFiles: [...own].filter((file) => !hasRendered(file)) });
  }
  const grouped = new Set(groups.flatMap(({ plainFiles }) => plainFiles));
  const isOwned = (file: string): boolean =>
    admissions?.renderer.graph.checking(file).some((target) => target.includes(file)) === true;
  const alone = files.filter((file) => !grouped.has(file) && !isOwned(file));
  return [...groups, ...alone.map((file) => ({ placements: [], plainFiles: [file] }))];
}

interface ContextOptions {
  /** A check whose parsed documents can be used again. */
  readonly known?: CheckedFile;
  readonly overrides?: FixOverrides;
  readonly userOf?: UserSource;
}

function contextFor(
  workspace: Workspace,
  project: Project,
  signal: AbortSignal | undefined,
  { known, overrides, userOf = (use) => cachedUser(workspace, use) }: ContextOptions = {},
): FixContext {
  const { admissions, root } = project;
  const reads = new TrackedReads(workspace.files);
  const sources = admissions?.renderer.outputs.sourcesAt(reads) ?? new Sources(root, reads);
  const users = new Map<string, Promise<ImageUser | undefined>>();
  const adjusted = weakMemo((usual: Environment) => (overrides ? overridden(usual, overrides) : usual));
  const plain = new Map<
    string,
    { readonly placement: Placement; readonly owners: readonly Target[]; first?: Analysis }
  >();
  const plainByFile = new Map<string, readonly Placement[]>();

  const plainPlacements = (file: string): readonly Placement[] =>
    getOrCompute(plainByFile, file, () =>
      ownGroups(project, file, admissions?.placementsIncluding(file) ?? [], (names) => names).map(
        ({ clusters, facts, owners }) => {
          const target = plainFile(file);
          const placement = {
            id: `${target.id} for ${clusters.join()}`,
            target,
            clusters,
            environment: facts.environment,
          };
          plain.set(placement.id, { placement, owners, first: file === known?.file ? known.analysis : undefined });
          return placement;
        },
      ),
    );
  const usual = new Map<string, Environment>();
  const render: FixContext['render'] = async (given, edited, options) => {
    signal?.throwIfAborted();
    const placement = { ...given, environment: adjusted(getOrCompute(usual, given.id, () => given.environment)) };
    const written = plain.get(given.id);
    if (!written && admissions) return admissions.afterEdits(placement, edited, { ...options, signal });
    const { id, target, clusters, environment } = placement;
    const file = target.manifest;
    const analysis = analyseFile(
      { file, text: edited.text(file) ?? '', owners: written?.owners ?? [] },
      edited,
      environment,
      written?.first,
    );
    if (written) written.first ??= analysis;
    return plainRendering({ id, target, clusters, environment }, edited, analysis);
  };
  return {
    sources,
    render,
    placementsIncluding: (file) => admissions?.placementsIncluding(file) ?? [],
    plainPlacements,
    async current(placement) {
      if (!admissions || !placement.target.via || overrides)
        return unless(NotRendered, async () => locate(await render(placement, sources)));
      await untilAborted(admissions.update(placement), signal);
      const result = admissions.resultOf(placement);
      return result && !isFailed(result) ? result : undefined;
    },
    userOf: (use) => getOrCompute(users, use.text, () => userOf(use)),
  };
}
