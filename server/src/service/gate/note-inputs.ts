// A note says that Podmit could not tell. It is news again once anything changes that the answer would depend on.
import type { ClusterFacts } from '../../cluster/facts';
import type { RenderResult } from '../../deploy/notes';
import { type Target, withoutMarks } from '../../deploy/target';
import { standardsFor } from '../../engine/standards';
import type { Finding } from '../../findings/finding';
import { withCluster } from '../../kubernetes/namespace';
import { isInside } from '../../project/files/paths';
import { findRule } from '../../rules';
import { digestOfData } from '../../util/digest';
import { weakMemo } from '../../util/memo';
import type { CheckedFile } from '../check-file';

/** A digest of those, for a note in one target and cluster. A target's own files are for `isEdited` to tell. */
export function inputsOfNote(note: Finding, checked: CheckedFile): string {
  const result = resultBehind(note, checked);
  const about = note.image?.text ?? (note.resource && withoutMarks(note.resource.value));
  const policies = findRule(note.rule)?.leavesUnchecked && [...new Set(checked.facts.map(digestOfPolicies))].sort();
  const trust = note.image && checked.config.images;
  return digestOfData([about, policies, trust, result?.target.declaration?.content, result && levelsAround(result)]);
}

/** Whether the note is on a target that has one of the changed files, or a file in one of the changed folders. */
export function isEdited(note: Finding, checked: CheckedFile, changed: readonly string[]): boolean {
  const target = resultBehind(note, checked)?.target;
  const reaches = (one: Target, entry: string): boolean =>
    one.includes(entry) || one.files().some((file) => isInside(entry, file));
  return target !== undefined && changed.some((entry) => reaches(target, entry));
}

export function digestsOfWorkloads({ report }: CheckedFile): string[] {
  return report.workloads.map(({ cluster, namespace, workload }) =>
    digestOfData([cluster, namespace, withoutMarks(workload.resource.value)]),
  );
}

function resultBehind({ placement }: Finding, { project, file }: CheckedFile): RenderResult | undefined {
  return placement === undefined ? undefined : project.admissions?.resultsOf(file).find(({ id }) => id === placement);
}

const digestOfPolicies = weakMemo(({ policies }: ClusterFacts) =>
  digestOfData(policies.policies.map(({ resource }) => digestOfData(resource.value.toData())).sort()),
);

/** The levels of the namespace that a target names or, if it names none, of those that its files mention. */
function levelsAround({ target, environment, sources }: RenderResult): string[] {
  const words = new Set(target.files().flatMap((file) => sources.text(file)?.match(/[\w-]+/g) ?? []));
  const mentioned = [...(environment.namespaces?.keys() ?? [])].filter((name) => words.has(name));
  const names = target.namespace === undefined ? ['', ...mentioned.sort()] : [target.namespace];
  return names.map((name) => {
    const definitions = withCluster(environment.namespaces?.get(name) ?? [], environment.clusterNamespaces?.get(name));
    const [{ level, version, mode }] = standardsFor(name, definitions, environment);
    return `${level} ${version} ${mode}`;
  });
}
