import type { Violation } from '../findings/finding';
import type { Resource } from '../kubernetes/resource';
import { activeChecks, type CheckId } from './pod-security/checks';
import { decision, safeProposal, set, show } from './proposals';
import type { Rule } from './rule';

export const catalogSource: Rule = {
  id: 'catalog-source',
  group: 'Manifest',
  summary: 'An OLM CatalogSource must set `securityContextConfig: restricted` for its pod to pass restricted.',
  details: `OLM writes the catalog's pod itself. When Pod Security refuses it, that shows only in the CatalogSource's
status, and operators stop resolving. With \`legacy\` the pod is always refused under restricted. With the field unset
it depends on the OLM release, so the finding is a warning:

| OLM | When the field is unset |
| --- | --- |
| up to v0.21 | no such field; refused |
| v0.22 | no such field; hardened |
| v0.23 to v0.27 | \`legacy\`; refused |
| v0.28 | \`restricted\` if the namespace's \`enforce\` label is, but \`legacy\` whenever \`grpcPodConfig\` is present |
| from v0.29 | \`restricted\` if the namespace's \`enforce\` label is. A cluster-wide default does not count |

The hardened pod has \`runAsNonRoot\` only if the catalog operator runs with \`--set-workload-user-id\`, as it does in
OLM's own chart.`,
  fix: `Sets \`spec.grpcPodConfig.securityContextConfig: restricted\`; in bulk, only where it is unset. SQLite catalogs
built with \`opm\` before v1.23.2 may fail as non-root. Rebuild them, or keep \`legacy\` in a baseline namespace.`,
  bad: `apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: { name: operators }
spec:
  sourceType: grpc
  image: registry.example.com/catalog:1`,
  good: `apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: { name: operators }
spec:
  sourceType: grpc
  image: registry.example.com/catalog:1
  grpcPodConfig:
    securityContextConfig: restricted`,
  caveat: 'an old SQLite catalog needs a rebuild',
  checkPodless(resource, standard) {
    const violation = standard.level === 'restricted' ? checkCatalog(resource) : undefined;
    if (!violation) return [];
    const checks = violation.missing ? [] : activeChecks(standard).filter((id) => LEGACY_CHECKS.includes(id));
    return [{ ...violation, checks }];
  },
};

/** What OLM's pod fails in legacy mode. */
const LEGACY_CHECKS: readonly CheckId[] = [
  'allowPrivilegeEscalation',
  'capabilities_restricted',
  'runAsNonRoot',
  'seccompProfile_restricted',
];

const TITLE = 'Set securityContextConfig: restricted (an old SQLite catalog needs a rebuild to run as non-root)';

/** For a CatalogSource that is held to restricted. */
function checkCatalog({ value }: Resource): Violation | undefined {
  const config = value.get('spec', 'grpcPodConfig');
  const field = config.get('securityContextConfig');
  if (field.kind === 'unknown' || field.string === 'restricted') return undefined;
  if (field.isSet) {
    const message = `With securityContextConfig ${show(field)}, OLM does not harden the catalog's pod, and the refusal shows only in the CatalogSource's status. Set it to restricted`;
    return { field, message, proposals: [decision(TITLE, set(field, 'restricted'))] };
  }
  return {
    field,
    span: config.keySpan ?? value.get('metadata', 'name').focus,
    message:
      "Set spec.grpcPodConfig.securityContextConfig to restricted. Unset, OLM v0.23 to v0.27 make a pod that is refused, and later releases harden it only if the namespace's enforce label is restricted",
    missing: true,
    mode: 'assumed',
    proposals: [safeProposal(TITLE, set(field, 'restricted'))],
  };
}
