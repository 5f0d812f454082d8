// The variables that Argo CD gives to the tool of a source.
import type { Origin } from '../origin';
import { textAt } from '../references';

/** Fills in Argo CD's build environment. */
export function expanderFor(
  { resource, value }: Origin,
  application: { readonly name: string; readonly namespace?: string },
): (text: string) => string {
  const revision = textAt(value, 'targetRevision') ?? '';
  const commit = /^[\da-f]{40}$/.test(revision) ? revision : undefined;
  const known = new Map([
    ['$', '$'],
    ['ARGOCD_APP_NAME', application.name],
    ['ARGOCD_APP_NAMESPACE', application.namespace ?? ''],
    ['ARGOCD_APP_PROJECT_NAME', textAt(resource.value, 'spec', 'project') ?? 'default'],
    ['ARGOCD_APP_REVISION', commit ?? '${ARGOCD_APP_REVISION}'],
    ['ARGOCD_APP_REVISION_SHORT', commit?.slice(0, 7) ?? '${ARGOCD_APP_REVISION_SHORT}'],
    ['ARGOCD_APP_REVISION_SHORT_8', commit?.slice(0, 8) ?? '${ARGOCD_APP_REVISION_SHORT_8}'],
    ['ARGOCD_APP_SOURCE_REPO_URL', textAt(value, 'repoURL') ?? ''],
    ['ARGOCD_APP_SOURCE_PATH', textAt(value, 'path') ?? ''],
    ['ARGOCD_APP_SOURCE_TARGET_REVISION', revision],
  ]);
  // Argo CD empties any other variable. One in braces stays an unknown value, since it may be filled in before Argo CD sees it.
  return (text) =>
    text.replace(
      /\$(?:([$*#@!?\d-]|\w+)|\{([^}]*)\})/g,
      (whole, bare?: string, braced?: string) => known.get(bare ?? braced ?? '') ?? (bare ? '' : whole),
    );
}
