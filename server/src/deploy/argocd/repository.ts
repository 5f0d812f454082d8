// The repository that a source or a generator of Argo CD names.
import type { RemoteRepository } from '../remote/repository';

/** Argo CD takes a revision for a range of versions if it can, and otherwise for a name. */
export function repositoryAt(url = '', revision = 'HEAD'): RemoteRepository {
  return { type: url.startsWith('oci://') ? 'artifact' : 'git', url, revision, range: revision };
}
