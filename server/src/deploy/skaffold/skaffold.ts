// What a Skaffold config deploys, without a profile and with each one.
import path from 'node:path';
import { relativePath } from '../../project/files/paths';
import { attempt } from '../../util/attempt';
import { isDefined } from '../../util/collections';
import { chartAtAddress } from '../listed/address';
import type { Contents, ListedTarget, ToolListing } from '../listed/listing';
import { contentsOfRelease, type ListedRelease, type ListedSetting, manifestsAt } from '../listed/release';
import { Unknowns } from '../listed/unknowns';
import { placeOf, textOf, writtenIn } from '../listed/written';
import { entriesMatching } from '../listing';
import { NotRendered, orReason } from '../not-rendered';
import { below, itemsBelow } from '../origin';
import { DOES_NOT_EXIST } from '../path-guard';
import type { Sources } from '../sources';
import type { RenderContext } from '../target';
import { SkaffoldValue, withProfile } from './profiles';

const PIPE_SKAFFOLD = 'pipe "skaffold render" to "podmit check -"';
const ACTION = /\{\{.*?\}\}/gs;
const WITH_DEFAULT = /^\{\{-?\s*(?:default\s+"([^"\\]*)"\s+\.\w+|\.\w+\s*\|\s*default\s+"([^"\\]*)")\s*-?\}\}$/;

export async function listSkaffold(file: string, { sources }: RenderContext): Promise<ToolListing> {
  const unknowns = new Unknowns((one) => sources.guard.name(one));
  const configs = writtenIn(file, sources).flatMap((top) => [
    { variant: undefined, read: () => new SkaffoldValue(top) },
    ...itemsBelow(top, 'profiles').map((one) => ({
      variant: textOf(below(one, 'name')),
      read: () => withProfile(top, one),
    })),
  ]);
  const entries: ListedTarget[] = [];
  const notes: NotRendered[] = [];
  for (const { variant, read } of configs) {
    const config = await orReason(read);
    if (config instanceof NotRendered) notes.push(config);
    else {
      const pipeline = new Pipeline(config, path.dirname(file), sources, unknowns);
      entries.push(...(await pipeline.entries()).map((entry) => ({ ...entry, variant })));
      notes.push(...pipeline.unfollowed());
    }
  }
  return { entries, notes };
}

class Pipeline {
  constructor(
    private readonly config: SkaffoldValue,
    private readonly folder: string,
    private readonly sources: Sources,
    private readonly unknowns: Unknowns,
  ) {}

  /** Before version 3 of the schema, all of it was under `deploy`. */
  entries(): Promise<ListedTarget[]> {
    const itemsOf = (...steps: string[]): SkaffoldValue[] => this.config.get(...steps)?.children ?? [];

    const namespace = this.config.get('deploy', 'kubectl', 'defaultNamespace');
    const overlays = ['manifests', 'deploy'].flatMap((section) => {
      const kustomize = this.config.get(section, 'kustomize');
      const paths = kustomize?.get('paths')?.children ?? [];
      const to = kustomize?.get('defaultNamespace') ?? namespace;
      return (paths.length > 0 ? paths : [kustomize].filter(isDefined)).map((named) => this.manifests(named, to));
    });
    // Without a namespace, a plain file is the same as when it is judged alone.
    const plain = namespace ? [...itemsOf('manifests', 'rawYaml'), ...itemsOf('deploy', 'kubectl', 'manifests')] : [];
    const all = [
      // What is rendered under `manifests` is applied by kubectl, and Helm itself installs what is under `deploy`.
      ...itemsOf('manifests', 'helm', 'releases').map((one) => this.release(one, namespace)),
      ...itemsOf('deploy', 'helm', 'releases').map((one) => this.release(one, undefined)),
      ...overlays,
      ...plain.map((one) => this.manifests(one, namespace)),
    ];
    return Promise.all(all).then((lists) => lists.flat());
  }

  unfollowed(): NotRendered[] {
    return ['kpt', 'transform', 'remoteManifests'].flatMap((key) => {
      const [first] = this.config.get('manifests', key)?.children ?? [];
      const cure = `To judge it whole, ${PIPE_SKAFFOLD}.`;
      return first ? new NotRendered(`Podmit does not apply its manifests.${key}`, placeOf(first.written), cure) : [];
    });
  }

  /** Skaffold fills its templates from environment variables and the images that it has built. */
  private filled(setting: SkaffoldValue | undefined): string {
    if (!setting) return '';
    const cure = `Give it a default, as in {{ default "shop" .NAME }}, or ${PIPE_SKAFFOLD}.`;
    const mark = (action: string): string =>
      this.unknowns.mark(`${action} is known only when Skaffold runs`, placeOf(setting.written), cure);
    const { text } = setting;
    if (/\{\{-?\s*(?:if|with|range)\b/.test(text)) return mark('a condition of a template');
    return text.replace(ACTION, (action) => WITH_DEFAULT.exec(action)?.slice(1).join('') ?? mark(action));
  }

  private known(setting: SkaffoldValue | undefined): string {
    return this.unknowns.known(this.filled(setting));
  }

  private existing(named: SkaffoldValue): string {
    const name = this.known(named);
    const found = this.sources.guard.resolve(this.folder, name || '.');
    if (found.kind !== 'refused') return path.resolve(found.path);
    const cure = found.reason === DOES_NOT_EXIST ? 'Correct its path.' : 'Copy it into the project.';
    throw new NotRendered(`it names ${name}, which ${found.reason}`, placeOf(named.written), cure);
  }

  private async manifests(named: SkaffoldValue, to: SkaffoldValue | undefined): Promise<ListedTarget[]> {
    const { sources } = this;
    const pattern = relativePath(sources.root, path.join(this.folder, named.text));
    const matches = /[*?[]/.test(named.text) ? attempt(() => entriesMatching(pattern, sources))?.value : undefined;
    const each = (matches?.map((match) => match.path) ?? [undefined]).map(async (match): Promise<ListedTarget> => {
      const contents = await orReason((): Contents => {
        const entry = match ?? this.existing(named);
        const namespace = this.known(to) || undefined;
        return {
          namespace,
          isCertain: true,
          signature: [entry, namespace],
          plan: (now) => manifestsAt(entry, namespace, now.sources),
        };
      });
      const name = match ? relativePath(this.folder, match) : named.text || '.';
      return { kind: 'SkaffoldPath', name, definedAt: placeOf(named.written), files: [], contents };
    });
    return Promise.all(each);
  }

  private async release(release: SkaffoldValue, namespace: SkaffoldValue | undefined): Promise<ListedTarget[]> {
    const named = release.get('name') ?? release;
    const contents = await orReason(() => contentsOfRelease(this.described(release, namespace), this.unknowns));
    return [
      {
        kind: 'SkaffoldRelease',
        name: named.text.replace(ACTION, '*'),
        definedAt: placeOf(named.written),
        files: [],
        contents,
      },
    ];
  }

  /** Helm gets `valuesFiles`, then `overrides`, and each map of settings sorted by its keys. */
  private described(release: SkaffoldValue, namespace: SkaffoldValue | undefined): ListedRelease {
    // A fix may add the overrides.
    const overrides = release.get('overrides') ?? new SkaffoldValue(below(release.written, 'overrides'));
    const settingsOf = (key: string, textOfValue: (value: SkaffoldValue) => string): ListedSetting[] =>
      flattened(release.get(key))
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([name, value]) => ({
          key: name,
          text: textOfValue(value),
          isString: false,
          isFile: key === 'setFiles',
          origin: value.written,
        }));
    const flags = ['manifests', 'deploy'].flatMap(
      (section) => this.config.get(section, 'helm', 'flags')?.children ?? [],
    );
    const changing = flags
      .flatMap(({ children }) => children)
      .filter(({ text }) => /^(?:--(?:set|values|post-renderer)|-f)\b/.test(text));
    return {
      chart: this.chartOf(release),
      name: this.filled(release.get('name')),
      namespace: this.filled(release.get('namespace') ?? namespace) || undefined,
      skipTests: release.get('skipTests')?.data === true,
      values: [
        ...(release.get('valuesFiles')?.children ?? []).map((one) => this.existing(one)),
        { written: overrides.written, data: overrides.data ?? {}, writtenAt: (steps) => overrides.writtenAt(steps) },
      ],
      settings: [
        ...settingsOf('setValues', ({ text }) => text),
        ...settingsOf('setValueTemplates', (value) => this.filled(value)),
        ...settingsOf('setFiles', (value) => this.existing(value)),
      ],
      doubts: changing.map(
        ({ written }) =>
          new NotRendered(
            'Podmit does not apply its flags for Helm',
            placeOf(written),
            'Move the values to setValues or valuesFiles.',
          ),
      ),
    };
  }

  private chartOf(release: SkaffoldValue): ListedRelease['chart'] {
    const local = release.get('remote')?.data === true ? undefined : release.get('chartPath');
    const named = release.get('remoteChart') ?? release.get('chartPath');
    if (!named) throw new NotRendered('it names no chart', undefined, 'Give it a chartPath or a remoteChart.');
    const [name = '', version = '', repository] = [named, release.get('version'), release.get('repo')].map((one) =>
      this.known(one),
    );
    const namedAt = placeOf(named.written);
    const found = this.sources.guard.resolve(this.folder, name);
    if (local && found.kind === 'folder') return path.resolve(found.path);
    if (local && found.kind === 'refused') return this.existing(local);
    return repository
      ? { remote: { type: 'chart', repository, name, version }, namedAt }
      : chartAtAddress(name, version, namedAt, found);
  }
}

/** Nested maps stand for keys with dots. */
function flattened(setting: SkaffoldValue | undefined, prefix = ''): [key: string, value: SkaffoldValue][] {
  return (setting?.entries ?? []).flatMap(([key, child], index): [string, SkaffoldValue][] => {
    const name = key === '' ? `${prefix}[${index}]` : prefix === '' ? key : `${prefix}.${key}`;
    return child.written.value.kind === 'scalar' ? [[name, child]] : flattened(child, name);
  });
}
