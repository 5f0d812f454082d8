// Which of the earlier findings a run would have found again. Of any other, it cannot say that it is gone.
import { reasonsOf, type RenderResult } from '../../deploy/notes';
import { isInScope } from '../../engine/environment';
import { describeVia } from '../../findings/finding';
import { findRule } from '../../rules';
import { unreadable } from '../../rules/unreadable';
import type { CheckedFile } from '../../service/check-file';
import type { FindingEntry, FindingSubject } from '../../service/gate/entry';
import { groupBy, isDefined } from '../../util/collections';
import type { VerifiedFile } from '../images';
import type { Run } from '../run';

/** Each target of these files, by the name that an entry has for it. */
export function targetsOf(files: readonly VerifiedFile[], run: Run): { name: string; isRendered: boolean }[] {
  return [...new Set(files.flatMap(({ checked }) => resultsOf(checked)))].flatMap((result) => {
    const { via } = result.target;
    return via ? { name: describeVia(via, (file) => run.fromRepository(file)), isRendered: isWhole(result) } : [];
  });
}

export function scopeOf(
  files: readonly VerifiedFile[],
  run: Run,
): (entry: FindingSubject & Partial<FindingEntry>) => boolean {
  const { images, onlyNamespace } = run.options;
  const named = [...run.named, ...(run.piped ? [run.stdin] : [])].map((one) => run.fromRepository(one));
  const projects = [...new Set(files.map(({ checked }) => checked.project))];
  const passedOver = new Set(
    projects.flatMap((project) => {
      const selected = project.selected(project.deployment.names);
      return project.deployment.names.filter((name) => !selected.includes(name)).filter(isDefined);
    }),
  );

  const byPath = new Map(files.map(({ checked }) => [run.fromRepository(checked.file), checked]));
  const targets = groupBy(targetsOf(files, run), ({ name }) => name);
  const hasUnrendered = [...targets.values()].flat().some(({ isRendered }) => !isRendered);

  return ({ path, rule, namespace, subject, cluster, via }) => {
    const isAboutImage = findRule(rule)?.group === 'Images' && !subject.startsWith('/');
    if (isAboutImage && !images) return false;
    if (!isInScope(namespace, { onlyNamespaces: onlyNamespace }) || (cluster && passedOver.has(cluster))) return false;
    const checked = byPath.get(path);
    if (rule !== unreadable.id && checked?.report.findings.some((one) => one.rule === unreadable.id)) return false;
    const own = via === undefined ? undefined : targets.get(via);
    if (own) return own.every(({ isRendered }) => isRendered);
    // One that was not rendered may have declared the entry's target. An entry of format 1 names none.
    const mayBeHidden = via === undefined ? checked && !resultsOf(checked).every(isWhole) : checked && hasUnrendered;
    return !mayBeHidden && named.some((one) => one === '.' || `${path}/`.startsWith(`${one}/`));
  };
}

function resultsOf({ project, file }: CheckedFile): RenderResult[] {
  return project.admissions?.resultsOf(file) ?? [];
}

function isWhole(result: RenderResult): boolean {
  return reasonsOf(result).length === 0;
}
