// When a fix in the editor asks a registry whom an image runs as: only where the user lets Podmit contact registries.
import { setTimeout as delay } from 'node:timers/promises';
import type { ImageUse } from '../kubernetes/image-use';
import type { ImageUser } from '../rules/image-user';
import type { BulkRequest, UserSource } from '../service/fixes';
import { cachedUser, type ImageUsers, lookUpUsers } from '../service/image-users';
import { DEFAULT_TIMEOUT_MS } from '../service/images';
import type { Session } from '../service/session';
import type { Editor } from './editor';
import type { Preferences } from './preferences';
import { type Progress, withProgress } from './progress';

/** How long a menu waits for a look-up, which then goes on for the next one. */
const PATIENCE_MS = { automatic: 1500, invoked: 5000 };
/** A registry that has failed is not asked again at each move of the cursor. */
const REMEMBERED_MS = 60_000;

export class EditorImageUsers {
  private readonly lookUps = new Map<string, Promise<ImageUser | undefined>>();
  private controller = new AbortController();

  constructor(
    private readonly editor: Editor,
    private readonly preferences: Preferences,
    private readonly session: Session,
  ) {}

  /** Nothing that was begun on the old terms goes on. */
  termsChanged(): void {
    this.controller.abort();
    this.controller = new AbortController();
    this.lookUps.clear();
  }

  forBulk({ signal, progress }: Pick<Progress, 'signal'> & Partial<Progress>): BulkRequest['lookUpUsers'] {
    if (!this.mayLookUp) return undefined;
    // The setting may change before the fix knows which images it needs.
    return (images) => this.ask(this.mayLookUp ? images : [], { signal, progress });
  }

  /** While the user types, the lightbulb has only the cache. */
  forLightbulb(trigger: keyof typeof PATIENCE_MS): UserSource | undefined {
    if (!this.mayLookUp || this.session.paused) return undefined;
    return async (use) => {
      const cached = await cachedUser(this.session.workspace, use);
      // An image that the cache knows nothing of is being verified, or its registry has not answered.
      const isWanted = cached ? cached.isUidUnread : trigger === 'invoked';
      if (!isWanted || !this.mayLookUp) return cached;
      const answer = this.lookUps.get(use.text) ?? this.start(use);
      return (await Promise.race([answer, delay(PATIENCE_MS[trigger], undefined, { ref: false })])) ?? cached;
    };
  }

  private get mayLookUp(): boolean {
    return this.preferences.imagesForbidden === undefined && this.preferences.hasAllowed('verify');
  }

  /** It outlives the request, which the next move of the cursor cancels. */
  private start(use: ImageUse): Promise<ImageUser | undefined> {
    const { signal: terms } = this.controller;
    const answer = withProgress(this.editor, "Looking up an image's user", undefined, async ({ signal }) => {
      try {
        return (await this.ask([use], { signal: AbortSignal.any([signal, terms]) })).get(use.text);
      } catch (error) {
        if (!signal.aborted && !terms.aborted) this.editor.fault(error);
        return undefined;
      } finally {
        setTimeout(() => this.lookUps.delete(use.text), REMEMBERED_MS).unref();
      }
    });
    this.lookUps.set(use.text, answer);
    return answer;
  }

  private ask(images: readonly ImageUse[], task: Pick<Progress, 'signal'> & Partial<Progress>): Promise<ImageUsers> {
    const signal = AbortSignal.any([task.signal, this.controller.signal]);
    const settings = { network: 'when-stale', timeoutMs: DEFAULT_TIMEOUT_MS, progress: task.progress, signal } as const;
    return lookUpUsers(this.session.workspace, images, settings);
  }
}
