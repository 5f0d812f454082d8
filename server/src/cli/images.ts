// Looks up all images of a run at once. The registry layer bounds what is asked of each host.
import type { ImageReport } from '../engine/report';
import type { ImageVerdict } from '../images/result';
import { INSECURE_REGISTRIES } from '../registry/errors';
import type { CheckedFile } from '../service/check-file';
import { DEFAULT_TIMEOUT_MS, type Verdicts, verifyImage } from '../service/images';
import type { LookupOptions } from '../signatures/model';
import type { Options } from './options';
import type { Run } from './run';
import { showProgress } from './terminal';

export interface VerifiedFile {
  readonly checked: CheckedFile;
  readonly verdicts: Verdicts;
}

const MERELY_SIGNED =
  '"signed" is not "verified": nothing says whom to trust. Name the signer under images.trust in .podmit.yaml.';
const TAG_UNCHECKED = 'A registry did not say which digest a tag names, so a stale pin may have gone unnoticed.';
const TIMED_OUT = 'To wait longer for a slow registry, use --timeout.';
const PLAIN_HTTP = 'To allow plain HTTP to a registry, name it with --insecure-registry.';

/** Every file of the run, with the verdicts on its images if the user asked for those. */
export async function judgeFiles(run: Run): Promise<VerifiedFile[]> {
  if (run.options.images) return verifyFiles(run);
  return (await run.checkAll()).map((checked) => ({ checked, verdicts: new Map() }));
}

export async function verifyFiles(run: Run): Promise<VerifiedFile[]> {
  run.requireListedPolicies();
  const settings = lookUpTerms(run.options);
  const files = await run.checkAll();

  const total = files.reduce((sum, { report }) => sum + report.images.length, 0);
  let finished = 0;
  const verifyFile = async (checked: CheckedFile): Promise<VerifiedFile> => {
    const verdicts = new Map<ImageReport, ImageVerdict>();
    const { images } = checked.report;
    const answers = await Promise.all(
      images.map(async (image) => {
        const verdict = await verifyImage(run.workspace, { checked, image }, settings);
        finished++;
        showProgress(`Verifying images: ${finished} of ${total}`);
        return { image, verdict };
      }),
    );
    for (const { image, verdict } of answers) {
      if (!verdict) continue;
      verdicts.set(image, verdict);
      const hint = hintOn(verdict);
      if (hint) run.warnings.add(hint);
    }
    return { checked, verdicts };
  };
  showProgress(`Verifying images: 0 of ${total}`);
  try {
    return await Promise.all(files.map(verifyFile));
  } finally {
    showProgress('');
  }
}

export function lookUpTerms({ refresh, timeout }: Options): Pick<LookupOptions, 'network' | 'timeoutMs'> {
  return {
    network: refresh ? 'always' : 'when-stale',
    timeoutMs: timeout === undefined ? DEFAULT_TIMEOUT_MS : timeout * 1000,
  };
}

/** An editor shows a verdict's own sentences too, so the flags that help are named here. */
function hintOn({ status, reason, findings, tag }: ImageVerdict): string | undefined {
  if (tag?.state === 'not-answered') return TAG_UNCHECKED;
  if (status === 'signed') return MERELY_SIGNED;
  if (reason === 'timeout') return TIMED_OUT;
  return findings.some(({ message }) => message.includes(INSECURE_REGISTRIES)) ? PLAIN_HTTP : undefined;
}
