// Whom images run as, for the fixes. No signature is looked for or judged.
import type { ImageUse } from '../kubernetes/image-use';
import type { Config } from '../project/config/config';
import { LookupError, NotCached } from '../registry/errors';
import { type ImageUser, userFault } from '../rules/image-user';
import type { LookupOptions } from '../signatures/model';
import { DEFAULT_TIMEOUT_MS } from './images';
import type { Workspace } from './workspace';

export interface UserLookUp extends Pick<LookupOptions, 'network' | 'timeoutMs' | 'signal'> {
  /** Is called as images are done, and as their layers come in. */
  readonly progress?: (done: number, total: number, bytes: number) => void;
}

/** By the text of the reference. */
export type ImageUsers = ReadonlyMap<string, ImageUser | undefined>;

/** What earlier look-ups have left in the cache. */
export function cachedUser(workspace: Workspace, use: ImageUse): Promise<ImageUser | undefined> {
  if (!use.reference) return Promise.resolve(undefined);
  return userOf(workspace, use, { network: 'never', timeoutMs: DEFAULT_TIMEOUT_MS });
}

/** All at once. The registry layer bounds what is asked of each host. */
export async function lookUpUsers(
  workspace: Workspace,
  images: readonly ImageUse[],
  settings: UserLookUp,
): Promise<ImageUsers> {
  const bytes = new Map<string, number>();
  let done = 0;
  const report = (): void =>
    settings.progress?.(
      done,
      images.length,
      [...bytes.values()].reduce((sum, one) => sum + one, 0),
    );
  report();
  const each = images.map(async (use) => {
    const user = await userOf(workspace, use, settings, (soFar) => {
      bytes.set(use.text, soFar);
      report();
    });
    done++;
    report();
    return [use.text, user] as const;
  });
  return new Map(await Promise.all(each));
}

/** Stands for the user of an image that one of the configs keeps from being looked up. */
export async function notLookedUp({ reference }: ImageUse, configs: readonly Config[]): Promise<ImageUser | undefined> {
  const { matchesImage } = await import('../images/trust');
  if (configs.some(({ problems }) => problems.length > 0))
    return unknown('is not looked up while the config has errors');
  const isIgnored = reference && configs.some(({ images }) => matchesImage(images.ignore, reference));
  return isIgnored ? unknown('is listed under images.ignore, so its user is not looked up') : undefined;
}

/** Nothing if the network may not be used and the cache cannot answer. */
async function userOf(
  workspace: Workspace,
  { reference, templated }: ImageUse,
  { network, timeoutMs, signal }: UserLookUp,
  onLayers?: (bytes: number) => void,
): Promise<ImageUser | undefined> {
  if (!reference) return unknown(templated ? 'is named by a variable' : 'has no valid reference');
  const inspector = await workspace.inspector();
  const image = inspector.inspect(reference, { network, timeoutMs, signal, evidenceMaxAgeMs: Infinity });
  let written: string | undefined;
  try {
    written = await image.user();
    const fault = userFault(written);
    if (!fault) return { written };
    const { uid, gid, problem } = await image.uid(onLayers);
    if (uid === undefined) return { written, fault: problem };
    return { written, fault, named: { name: written.split(':')[0]?.slice(0, 40) ?? '', uid, gid } };
  } catch (error) {
    if (!(error instanceof NotCached || error instanceof LookupError)) throw error;
    const why = network === 'never' ? undefined : error.message.replace(/\.$/, '');
    if (written === undefined) return why === undefined ? undefined : unknown(`could not be looked up (${why})`);
    const more = why ? `its /etc/passwd could not be read: ${why}` : '"podmit fix --images" looks that up';
    return { written, fault: `${userFault(written)} (${more})`, isUidUnread: true };
  }
}

function unknown(fault: string): ImageUser {
  return { fault, isUnknown: true };
}
