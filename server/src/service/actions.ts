// Every edit that Podmit offers, whether the file stands alone or is judged through a chart or an overlay.
import path from 'node:path';
import { hardenAll, hardenWorkload, ignoreFixes, pinImages, quickFixes, type TriedFix } from '../engine/fix';
import { menuOf } from '../engine/menu';
import type { Action, FileEdit, Finding, ImageReport } from '../engine/report';
import { describeWorkload, type Workload } from '../kubernetes/workload';
import { CONFIG_NAME } from '../project/config/config';
import { trustSigner, type KeylessSigner } from '../project/config/trust-signer';
import type { BuildHardening, RenderOptions } from '../project/render/contract';
import { userFault } from '../rules/image-user';
import { digestToPin, type Verdicts } from './images';
import type { Checked, Workspace } from './workspace';

/** "Make NAME restricted" where it applies, and the finding's own fixes. */
export async function fixesFor(
  checked: Checked,
  finding: Finding,
  verdicts: Verdicts,
  signal?: AbortSignal,
): Promise<readonly Action[]> {
  const { file, text, analysis, project } = checked;
  if (!analysis) return (await project.builds?.actions(file, text, finding, signal)) ?? [];

  const { workload } = finding;
  const whole =
    workload && finding.severity !== 'info' && hardenWorkload(analysis, workload, imageFault(workload, verdicts));
  const own = quickFixes(analysis, finding).map((fix) => ({ ...toAction(checked, fix), safe: fix.safe }));
  return menuOf(whole ? toAction(checked, whole) : undefined, own);
}

/** The comments that silence a finding. */
export function ignoresFor(checked: Checked, finding: Finding): Action[] {
  return ignoreFixes(checked.text, finding).map((fix) => toAction(checked, fix));
}

function toAction({ file, text }: Checked, { title, splices }: TriedFix): Action {
  return { title, edits: [{ file, text, splices }] };
}

function imageFault(workload: Workload, verdicts: Verdicts): string | undefined {
  for (const [{ use }, { user }] of verdicts) {
    const fault = use.workload === workload && use.userTested && userFault(user);
    if (fault) return `the image of "${use.container?.name}" ${fault}`;
  }
  return undefined;
}

/** The bulk fix. It writes nothing. Charts and overlays must have been rendered. */
export async function harden(
  workspace: Workspace,
  files: readonly string[],
  options?: RenderOptions,
): Promise<BuildHardening[]> {
  const parts: BuildHardening[] = [];
  for (const [{ builds }, own] of workspace.byProject(files)) {
    const built = new Set(own.filter((file) => builds?.involves(file)));
    if (builds && built.size > 0) parts.push(await builds.harden([...built], options));
    for (const file of own) if (!built.has(file)) parts.push(hardenFile(workspace.check(file)));
  }
  // Edits that belong together are dropped together, or a workload would be left half hardened.
  return parts.filter(
    ({ edits }) => edits.length > 0 && !edits.some(({ file }) => workspace.configs.of(file).excludes(file)),
  );
}

function hardenFile({ file, text, analysis }: Checked): BuildHardening {
  const { splices = [], fixed = [] } = analysis ? hardenAll(analysis) : {};
  return { edits: splices.length > 0 ? [{ file, text, splices }] : [], fixed: fixed.map(describeWorkload) };
}

/** Pins those of the given images that were verified, keeping their tags. At most one edit for each file. */
export async function pin({ file, text, analysis, project }: Checked, verdicts: Verdicts): Promise<FileEdit[]> {
  const digests = [...verdicts].flatMap(([image, verdict]) => {
    const digest = digestToPin(image, verdict);
    return digest ? { image, digest } : [];
  });
  if (analysis) {
    const splices = pinImages(new Map(digests.map(({ image, digest }) => [image.use, digest])));
    return splices.length > 0 ? [{ file, text, splices }] : [];
  }
  const edits = new Map<string, FileEdit>();
  for (const { image, digest } of digests) {
    const edit = await project.builds?.pin(file, text, image, digest);
    if (!edit) continue;
    const earlier = edits.get(edit.file)?.splices ?? [];
    // Several renderings may lead to one line.
    const repeats = edit.splices.some(({ start, end }) =>
      earlier.some((other) => other.start <= end && start <= other.end),
    );
    if (!repeats) edits.set(edit.file, { ...edit, splices: [...earlier, ...edit.splices] });
  }
  return [...edits.values()];
}

/** Adds a trust rule to the config in force. Where there is none, the edit is for a new, empty file at the root. */
export function trust({ config, project }: Checked, { use }: ImageReport, signer: KeylessSigner): FileEdit | undefined {
  const splices = use.reference && trustSigner(config.text, use.reference, signer);
  return splices && { file: config.file ?? path.join(project.root, CONFIG_NAME), text: config.text, splices };
}
