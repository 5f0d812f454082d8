// Finds the project's grants of OpenShift's constraints. A project that names none parses nothing for this.
import { BINDING_KINDS, type ConstraintGrants, grantsIn, mayGrant } from '../kubernetes/openshift/grants';
import { definedBy, documentsWith, mentioning } from './file-summary';
import { TrackedReads } from './files/tracked-reads';
import type { ProjectContents } from './project-index';

export function loadGrants(
  { constraintFiles, filesByKind }: Pick<ProjectContents, 'constraintFiles' | 'filesByKind'>,
  reads: TrackedReads,
): ConstraintGrants {
  const named = constraintFiles.flatMap((file) => definedBy(documentsWith(reads.text(file) ?? '', mayGrant)));
  // The binding to a role may be in a file that has no word of OpenShift in it.
  const roleNames = new Set(grantsIn(named).roles.map(({ role }) => role.replace(/^\w+ /, '')));
  const bindings = [...roleNames].flatMap((name) =>
    BINDING_KINDS.flatMap((kind) =>
      (filesByKind.get(kind) ?? []).flatMap((file) => mentioning(reads.text(file) ?? '', kind, name)),
    ),
  );
  return grantsIn([...named, ...bindings]);
}
