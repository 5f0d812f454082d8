// The policies that targets render. Any of them may judge any workload, so these targets are built before all others.
import { NotRendered } from '../deploy/not-rendered';
import { resourcesIn } from '../deploy/references';
import { policiesIn } from '../deploy/render';
import type { Target } from '../deploy/target';
import type { Resource } from '../kubernetes/resource';
import { POLICIES_BY_NAME } from '../project/file-summary';
import type { PolicyRendering } from '../project/policies';
import { isDefined, uniqueBy } from '../util/collections';
import { Memo } from '../util/memo';
import { Latest } from './latest';
import type { Targets } from './targets';

export class RenderedPolicies {
  private readonly byProvider: Latest<PolicyRendering>;
  private readonly providersMemo = new Memo<readonly Target[]>();
  private readonly knownMemo = new Memo<readonly PolicyRendering[]>();

  constructor(private readonly targets: Targets) {
    this.byProvider = new Latest(() => targets.builds.sourcesAt());
  }

  /** The targets that may render a policy, as far as they have been found. */
  get providers(): readonly Target[] {
    const { index, contents } = this.targets;
    const provides = (target: Target, file: string): boolean =>
      target.deployable &&
      (target.includes(file) || (target.manifest === file && POLICIES_BY_NAME.test(target.declaration?.name ?? '')));
    return this.providersMemo.get([index, contents.policySources], () => {
      const all = contents.policySources.flatMap((file) =>
        index.including(file).filter((target) => provides(target, file)),
      );
      return uniqueBy(all, ({ id }) => id);
    });
  }

  /** As of the last `refresh`. It is replaced only when one of them has been built again. */
  get known(): readonly PolicyRendering[] {
    const all = this.providers.map((provider) => this.byProvider.get(provider)).filter(isDefined);
    return this.knownMemo.get(all, () => all);
  }

  /** Whether a `refresh` may yet change them. */
  get isPending(): boolean {
    return this.providers.some((provider) => !this.byProvider.isCurrent(provider, this.targets.inputsOf(provider)));
  }

  async refresh(signal?: AbortSignal): Promise<void> {
    const { targets } = this;
    if (targets.contents.policySources.length === 0) return;
    await targets.discover(targets.contents.policySources, { scope: 'including', signal });
    await Promise.all(this.providers.map((provider) => this.update(provider)));
  }

  retain(ids: ReadonlySet<string>): void {
    this.byProvider.retain(ids);
  }

  private async update(provider: Target): Promise<void> {
    const inputs = this.targets.inputsOf(provider);
    if (this.byProvider.isCurrent(provider, inputs)) return;
    const head = { manifest: provider.manifest, includes: (file: string): boolean => provider.includes(file) };
    await this.byProvider.update(provider, inputs, async (sources, signal) => {
      try {
        const build = await this.targets.builds.of(provider, sources, signal);
        const resourcesOf = (kind: string): Resource[] => [...resourcesIn(build, kind).values()].flat();
        return { ...head, policies: await policiesIn(build), resourcesOf, secrets: build.secrets };
      } catch (error) {
        const failure = `The ${provider.noun} was not rendered, because ${error instanceof NotRendered ? error.message : String(error)}`;
        return { ...head, policies: [], resourcesOf: () => [], failure };
      }
    });
  }
}
