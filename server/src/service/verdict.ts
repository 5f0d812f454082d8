// The parts of a verdict that no workload shows by itself: its images, and what was missed around it.
import type { BrokenPolicy } from '../cluster/policies';
import { joinVerdicts, type Unchecked, type Verdict } from '../engine/verdict';
import { blocks, type Finding, isNote } from '../findings/finding';
import type { ImageVerdict } from '../images/result';
import type { PolicySet } from '../policy';
import { describeUnread, describeWebhooks } from '../project/cluster/snapshot';
import { relativePath } from '../project/files/paths';
import { dryRun } from '../rules/gates/dry-run';
import type { CheckedFile } from './check-file';

/** What may bear on any workload of a file. `nameOf` shortens a path. */
export function verdictOfInputs(
  checked: CheckedFile,
  nameOf = (file: string): string => relativePath(checked.project.root, file),
): Verdict {
  const { project, facts } = checked;
  const mayRender = project.host.settings.renderForbidden === undefined;
  const brokenInput = brokenInputOf(checked);
  const sentences = (about: Unchecked['about'], all: readonly (string | false | undefined)[]): Unchecked[] =>
    all.filter((reason) => typeof reason === 'string').map((reason) => ({ about, reason }));
  const unchecked = [
    ...sentences('input', [
      brokenInput && `${nameOf(brokenInput)} has errors, so it does not apply and no image is verified.`,
    ]),
    ...sentences('project', [...project.unchecked, ...facts.map(({ snapshot = {} }) => describeUnread(snapshot))]),
    ...brokenPoliciesOf(checked).map((policy): Unchecked => ({
      about: 'policy',
      reason: describeBroken(policy, nameOf),
      failsCommand: mayRender || !policy.isUnrendered,
    })),
    ...facts
      .flatMap(({ environment }) => environment.policies?.mistaken ?? [])
      .map((policy): Unchecked => ({ about: 'policy', reason: describeMistaken(policy, nameOf), failsCommand: true })),
    ...facts
      .filter(({ environment }) => environment.pendingPolicies)
      .map((): Unchecked => ({ about: 'policy', reason: 'The policies are not loaded yet.', failsCommand: true })),
    ...sentences(
      'webhooks',
      facts.map(({ snapshot = {} }) => describeWebhooks(snapshot, project.host.settings.isEditor)),
    ),
  ];
  return joinVerdicts([{ refusedBy: [], unchecked }]);
}

/** `isEnforced` says that a rule would refuse the image if it failed. */
export function verdictOfImage(image: string, verdict: ImageVerdict | undefined, isEnforced: boolean): Verdict {
  const lacksAnswer = !verdict || verdict.status === 'unknown' || verdict.reason === 'templated';
  return {
    refusedBy: verdict?.findings.some((finding) => blocks(finding, false)) ? [`the image ${image}`] : [],
    unchecked:
      lacksAnswer && isEnforced
        ? [{ about: 'image', reason: `A rule covers the image ${image}, and it is not verified.` }]
        : [],
  };
}

/** Of the notes of a dry run that say that the cluster could not tell. */
export function verdictOfDryRun(findings: readonly Finding[]): Verdict {
  const open = findings.filter(
    (finding) => finding.rule === dryRun.id && isNote(finding) && finding.mode === 'enforce',
  );
  return {
    refusedBy: [],
    unchecked: open.map(({ message }) => ({ about: 'pod', reason: message, failsCommand: true })),
  };
}

export function brokenPoliciesOf({ facts }: CheckedFile): readonly BrokenPolicy[] {
  return facts.flatMap(({ policies }) => policies.broken);
}

function describeBroken({ file, why, isListed, isUnrendered }: BrokenPolicy, nameOf: (file: string) => string): string {
  if (isUnrendered) return `The policies of ${nameOf(file)} may be missing or out of date. ${why}.`;
  if (isListed) return `A policy in ${nameOf(file)} could not be read, so nothing was judged by it. ${why}.`;
  return `A policy in ${nameOf(file)} has a syntax error, so nothing was judged by it.`;
}

function describeMistaken(policy: PolicySet['mistaken'][number], nameOf: (file: string) => string): string {
  const { kind, name, file, why, isDisabled } = policy;
  const effect = isDisabled ? 'nothing was judged by it' : 'a part of it matches nothing';
  return `${kind} ${name} (${nameOf(file)}) has a mistake, so ${effect}: ${why}`;
}

/** The file that keeps any image of this one from being verified: a broken config, snapshot or listed policy. */
export function brokenInputOf(checked: CheckedFile): string | undefined {
  const [broken] = checked.project.configProblemsFor(checked.file, checked.clusters).keys();
  return broken ?? brokenPoliciesOf(checked).find(({ isListed }) => isListed)?.file;
}
