import type { FileStatus } from '../../../shared/messages';
import { formatStandard } from '../kubernetes/standard';
import { relativePath } from '../project/files/paths';
import { summarize } from '../service/images';
import type { Review } from './reviews';

/** `imagesForbidden` says why no image may be verified, if that is so. */
export function statusOf(review: Review, imagesForbidden: string | undefined): FileStatus | undefined {
  const { file, project, config, report, findings, verdicts, pending } = review;
  const { workloads, images } = report;
  const notRendered = project.builds?.whyNotRendered(file);
  if (workloads.length + images.length + findings.length === 0 && !notRendered) return undefined;

  const count = findings.filter(({ severity }) => severity !== 'info').length;
  const refused = workloads.some(({ checks }) => checks.length > 0);
  const incomplete = workloads.some(({ complete }) => !complete);
  const unverified = images.length - verdicts.size;
  const unknown = [...verdicts.values()].some(({ status }) => status === 'unknown');
  const broken = config.problems.length > 0 ? config.file : undefined;
  const states = [
    broken && 'broken-config',
    notRendered && 'not-rendered',
    (count > 0 || refused) && 'findings',
    (incomplete || unknown) && 'partly-checked',
  ] as const;
  const details = [
    broken && `${relativePath(project.root, broken)} has errors, so the defaults apply and no image is verified.`,
    notRendered,
    ...workloads.map(({ standard }) => `Pod Security: ${formatStandard(standard)}, ${standard.source}.`),
    refused && count === 0 && 'A workload fails that level. Its findings are ignored, or are in another file.',
    incomplete && !notRendered && 'Only explicit values were checked, as a patch or a template may add others.',
    verdicts.size > 0 && `Images: ${summarize(verdicts.values())}.`,
    unverified > 0 && `Images not verified: ${unverified}${imagesForbidden ? `, because ${imagesForbidden}` : ''}.`,
  ];
  return {
    levels: [...new Set(workloads.map(({ standard }) => standard.level))],
    state: states.find((state) => state) || 'clean',
    count,
    verifying: pending.size > 0,
    details: [...new Set(details.flatMap((detail) => detail || []))],
  };
}
