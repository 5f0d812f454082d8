// The compiled Rego of one project's templates.
import type { RegoCompiler } from '../deploy/tools/opa';
import type { RegoBuild, RegoBuilds, RegoProgram } from '../policy/gatekeeper/rego/program';
import { findOnPath } from '../system/programs';
import { uniqueBy } from '../util/collections';

export class RegoStore {
  /** It is replaced as a whole, and never changed. */
  builds: RegoBuilds = new Map();
  private compiler?: Promise<RegoCompiler>;

  constructor(
    /** Why no program may run, as the end of a sentence. */
    private readonly forbidden: string | undefined,
    private readonly cacheDir: string | undefined,
  ) {}

  /** Whether `compile` has work to do. What failed for want of `opa` is forgotten once that is installed. */
  lacksAny(programs: readonly RegoProgram[]): boolean {
    const kept = [...this.builds].filter(([, { needsOpa }]) => !needsOpa);
    if (kept.length < this.builds.size && findOnPath('opa')) this.builds = new Map(kept);
    return programs.some(({ key }) => !this.builds.has(key));
  }

  /** Resolves once there is a build of each wanted program. A template may be edited meanwhile, so it asks again. */
  async compile(wanted: () => readonly RegoProgram[]): Promise<void> {
    const isMissing = ({ key }: RegoProgram): boolean => !this.builds.has(key);
    for (let programs = wanted(); programs.some(isMissing); programs = wanted()) {
      const missing = uniqueBy(programs.filter(isMissing), ({ key }) => key);
      const built = await Promise.all(missing.map(async (one) => [one.key, await this.build(one)] as const));
      // Another call may have built the same meanwhile.
      const added = built.filter(([key]) => !this.builds.has(key));
      const keys = new Set(wanted().map(({ key }) => key));
      if (added.length > 0) this.builds = new Map([...this.builds, ...added].filter(([key]) => keys.has(key)));
    }
  }

  private async build(program: RegoProgram): Promise<RegoBuild> {
    if (this.forbidden) return { why: `its Rego is compiled by opa, and ${this.forbidden}` };
    this.compiler ??= import('../deploy/tools/opa').then((loaded) => new loaded.RegoCompiler(this.cacheDir));
    const needsOpa = !findOnPath('opa');
    const build = await (await this.compiler).build(program);
    return needsOpa ? { ...build, needsOpa } : build;
  }
}
