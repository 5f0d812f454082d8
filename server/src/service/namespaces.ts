// The Namespaces that targets render. A target is built for this only if it may have one that is asked for.
import { isDeepStrictEqual } from 'node:util';
import { namespacesIn } from '../deploy/render';
import { lineage, type Target } from '../deploy/target';
import type { Environment } from '../engine/environment';
import type { Namespace } from '../kubernetes/namespace';
import { isDefined } from '../util/collections';
import { Memo } from '../util/memo';
import { Latest } from './latest';
import type { Targets } from './targets';

export type NamespacesByName = ReadonlyMap<string, readonly Namespace[]>;

const NAMESPACE_FIELD = /(?<=\bnamespace["']?\s*:\s*["']?)[a-z\d][a-z\d-]*/g;

export class RenderedNamespaces {
  private readonly byProvider: Latest<readonly Namespace[]>;
  private readonly asked = new Set<string>();
  private readonly knownMemo = new Memo<NamespacesByName | undefined>();
  private lastKnown?: NamespacesByName;
  private revision = 0;

  constructor(private readonly targets: Targets) {
    this.byProvider = new Latest(
      () => targets.builds.sourcesAt(),
      () => this.revision++,
    );
  }

  /** The targets that have been built for it. */
  get providers(): Target[] {
    return [...this.asked].flatMap((name) => this.targets.index.providersOf(name));
  }

  /** Builds what may render these, and brings what was built before up to date. */
  async resolve(names: readonly string[]): Promise<void> {
    const { index } = this.targets;
    const wanted = names.filter((name) => index.providersOf(name).length > 0);
    for (const name of wanted) this.asked.add(name);
    await Promise.all(
      [...new Set(wanted.flatMap((name) => index.providersOf(name)))].map((provider) => this.update(provider)),
    );
  }

  /** The same for those that were asked for before, and for those that some texts name. */
  async refresh(texts: () => readonly string[], defaultNamespace: string | undefined): Promise<void> {
    if (!this.targets.index.hasProviders) return;
    const named = texts().flatMap((text) => text.match(NAMESPACE_FIELD) ?? []);
    await this.resolve([...new Set([...this.asked, ...named, defaultNamespace].filter(isDefined))]);
  }

  /** As of the last `resolve`. In a repository with several clusters, those of `near`'s own cluster are the ones that count. */
  lookUp(names: Iterable<string>, environment: Environment, near?: Target): NamespacesByName {
    const { index } = this.targets;
    const rootOf = (target: Target): string | undefined => lineage(target).at(-1)?.id;
    const found = new Map<string, readonly Namespace[]>();
    for (const name of names) {
      const providers = index.providersOf(name);
      const renderedBy = (some: readonly Target[]): Namespace[] =>
        some.flatMap((provider) => this.byProvider.get(provider) ?? []).filter((namespace) => namespace.name === name);
      const nearby = near ? renderedBy(providers.filter((provider) => rootOf(provider) === rootOf(near))) : [];
      const rendered = renderedBy(providers);
      const isPlain = ({ file = '' }: Namespace): boolean =>
        !index.including(file).some((target) => target.includes(file));
      if (nearby.length > 0) found.set(name, nearby);
      else if (rendered.length > 0)
        found.set(name, [...rendered, ...(environment.namespaces?.get(name) ?? []).filter(isPlain)]);
    }
    return found;
  }

  /** All that have been asked for, for a file that is judged as it is written. It is replaced only when it changes. */
  known(environment: Environment): NamespacesByName | undefined {
    if (this.asked.size === 0) return undefined;
    return this.knownMemo.get([this.targets.index, this.revision, this.asked.size, environment.namespaces], () => {
      const known = this.lookUp(this.asked, environment);
      if (!isDeepStrictEqual(known, this.lastKnown ?? new Map())) this.lastKnown = known;
      return this.lastKnown;
    });
  }

  retain(ids: ReadonlySet<string>): void {
    this.byProvider.retain(ids);
  }

  /** One that does not build has none. Its own rendering says why. */
  private async update(provider: Target): Promise<void> {
    const inputs = this.targets.inputsOf(provider);
    if (this.byProvider.isCurrent(provider, inputs)) return;
    await this.byProvider.update(provider, inputs, (sources, signal) =>
      this.targets.builds
        .of(provider, sources, signal)
        .then(namespacesIn)
        .catch(() => []),
    );
  }
}
