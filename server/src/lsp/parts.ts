import type { Workspace } from '../service/workspace';
import type { Documents } from './documents';
import type { Editor } from './editor';
import type { Preferences } from './preferences';
import type { Reviews } from './reviews';

/** What the publisher and the verifier see of the session. Neither sees the other. */
export interface Parts {
  readonly editor: Editor;
  readonly workspace: Workspace;
  readonly documents: Documents;
  readonly preferences: Preferences;
  readonly reviews: Reviews;
}
