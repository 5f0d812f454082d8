import type { ImageReport } from '../engine/report';
import type { ImageVerdict } from '../images/result';
import { isHostPattern } from '../registry/host-patterns';
import { unreadable } from '../rules/unreadable';
import { DEFAULT_TIMEOUT_MS, verifyImage, type Verdicts, type VerifyOptions } from '../service/images';
import type { Checked } from '../service/workspace';
import { createInspector } from '../signatures/inspector';
import { UsageError } from './exit';
import type { Results } from './result';
import { showProgress } from './terminal';

export type VerifiedFile = readonly [Checked, Verdicts];

const MERELY_SIGNED =
  '"signed" is not "verified": nothing says whom to trust. Name the signer under images.trust in .podmit.yaml.';

/** Looks up all images of a run at once. The registry layer bounds what is asked of each host. */
export class Verifier {
  private readonly options: VerifyOptions;
  private readonly prepared = new Set<string>();
  private total = 0;
  private finished = 0;

  constructor(private readonly results: Results) {
    const { insecureRegistry, refresh, timeout } = results.run.options;
    const invalid = insecureRegistry?.find((host) => !isHostPattern(host));
    if (invalid !== undefined)
      throw new UsageError(`--insecure-registry takes one HOST or HOST:PORT, not "${invalid}"`);
    this.options = {
      inspector: createInspector({ insecureRegistries: insecureRegistry }),
      network: refresh ? 'always' : 'when-stale',
      timeoutMs: timeout === undefined ? DEFAULT_TIMEOUT_MS : timeout * 1000,
    };
  }

  async verifyFiles(): Promise<VerifiedFile[]> {
    const { run } = this.results;
    // Policies first: their `imageExtractors` add to the images that a file has.
    for (const file of run.files) await this.loadPolicies(file);
    if (this.results.policies.size > 0) await run.render();
    const files: Checked[] = [];
    for await (const checked of run.checked()) files.push(checked);
    this.total = files.reduce((sum, { report }) => sum + report.images.length, 0);
    this.finished = 0;
    this.progress();
    try {
      return await Promise.all(
        files.map(async (checked): Promise<VerifiedFile> => [checked, await this.verify(checked)]),
      );
    } finally {
      showProgress('');
    }
  }

  private async verify(checked: Checked): Promise<Verdicts> {
    const entries = checked.report.images.map(async (image): Promise<[ImageReport, ImageVerdict][]> => {
      const verdict = await verifyImage(checked, image, this.options);
      if (verdict?.status === 'signed') this.results.run.warnings.add(MERELY_SIGNED);
      this.finished++;
      this.progress();
      return verdict ? [[image, verdict]] : [];
    });
    return new Map((await Promise.all(entries)).flat());
  }

  private progress(): void {
    showProgress(`Verifying images: ${this.finished} of ${this.total}`);
  }

  private async loadPolicies(file: string): Promise<void> {
    const { run, policies } = this.results;
    const [project, config] = [run.workspace.projectOf(file), run.workspace.configs.of(file)];
    const key = [project.root, config.file].join('\n');
    if (this.prepared.has(key)) return;
    this.prepared.add(key);

    // To go on without a policy that the user asked for would give a verdict that looks complete.
    for (const listed of project.listedFiles(config)) {
      const broken = run.workspace.check(listed).report.findings.find(({ rule }) => rule === unreadable.id);
      if (broken) throw new UsageError(`${run.display(listed)}: ${broken.message}`);
    }
    for (const broken of config.discoverPolicies ? project.index.filesWithBrokenPolicies() : []) {
      run.warnings.add(`A policy in ${run.display(broken)} has a syntax error, so no image was judged by it.`);
    }
    for (const policy of (await project.loadPolicies(config)).inForce) {
      policies.add(`${policy.kind} ${policy.name} (${run.display(policy.file)})`);
    }
  }
}
