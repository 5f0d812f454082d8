// The UID that an image's own /etc/passwd gives its named user.
import { posix } from 'node:path';
import pLimit from 'p-limit';
import { MAX_ID } from '../kubernetes/security-context';
import { untilAborted } from '../util/tasks';
import { jsonCodec } from './cache';
import type { CachedRepository } from './cached-repository';
import { type PlatformImage, platformsOf, splitUser } from './image-user';
import { type AccountLine, LayerNotes, readLayer, stepsTo, Unreadable } from './layer';
import { type Descriptor, MEGABYTE } from './oci';

export type ImageUid =
  | {
      /** Never 0. */
      readonly uid: number;
      /** Set where `runAsUser` alone would change the group, so that `runAsGroup` must keep it. */
      readonly gid?: number;
      readonly problem?: undefined;
    }
  | {
      readonly uid?: undefined;
      readonly gid?: undefined;
      /** Follows "the image", as "runs as root" does. */
      readonly problem: string;
    };

/** Is told how many bytes of the image's layers have been downloaded so far. */
export type LayerProgress = (bytes: number) => void;

const MAX_LAYER_BYTES = 500 * MEGABYTE;
const MAX_LINKS = 8;
const PASSWD = '/etc/passwd';
const GROUP = '/etc/group';
const NOTES = jsonCodec(LayerNotes);

/** More at once would take more memory, and share the line until each missed its deadline. */
const downloads = pLimit(2);

export async function uidOf(
  repository: CachedRepository,
  digest: string,
  onProgress?: LayerProgress,
): Promise<ImageUid> {
  const files = new ImageFiles(repository, onProgress);
  const platforms = await platformsOf(repository, digest);
  let first: ImageUid | undefined;
  for (const platform of platforms) {
    const found = await uidOn(platform, files).catch((error: unknown): ImageUid => {
      if (error instanceof Unreadable) return { problem: error.message };
      throw error;
    });
    if (found.problem) return first ? { problem: `${found.problem} on ${quoted(platform.architecture)}` } : found;
    first ??= found;
    if (found.uid !== first.uid || found.gid !== first.gid) {
      const on = ({ uid, gid }: ImageUid, { architecture }: PlatformImage = platform): string =>
        `${uid}${gid === undefined ? '' : `:${gid}`} on ${quoted(architecture)}`;
      return { problem: `runs as ${on(first, platforms[0])} and as ${on(found)}` };
    }
  }
  return first ?? { problem: 'is built for no Linux platform' };
}

async function uidOn({ user, layers }: PlatformImage, files: ImageFiles): Promise<ImageUid> {
  const { name, uid, group } = splitUser(user);
  if (uid !== undefined || name === 'root') return checked(uid ?? 0);
  const users = await files.accounts(layers, PASSWD);
  if (!users) return { problem: `has the user ${quoted(name)} and no ${PASSWD}` };
  const account = users.find((one) => one.name === name);
  if (!account) return { problem: `has the user ${quoted(name)}, which its ${PASSWD} does not list` };

  const groupNamed = async (text: string): Promise<number | undefined> =>
    /^\d+$/.test(text) ? Number(text) : (await files.accounts(layers, GROUP))?.find((one) => one.name === text)?.id;
  const gid = group === undefined ? account.gid : await groupNamed(group);
  // Given only a UID, a runtime takes the group from the first line that has that UID.
  const implied = users.find(({ id }) => id === account.id)?.gid;
  return checked(account.id, gid === implied ? undefined : gid);
}

function checked(uid: number, gid?: number): ImageUid {
  if (uid === 0) return { problem: 'runs as root' };
  const refused = [uid, gid ?? 0].find((id) => id < 0 || id > MAX_ID);
  return refused === undefined ? { uid, gid } : { problem: `runs with the ID ${refused}, which no pod may name` };
}

function quoted(text: string): string {
  return JSON.stringify(text.slice(0, 40));
}

/** Finds files in the layers of one image. All of its platforms share the limit. */
class ImageFiles {
  /** Those in the cache count too, so that the answer does not depend on it. */
  private readonly visited = new Map<string, LayerNotes>();
  private visitedBytes = 0;
  private downloadedBytes = 0;

  constructor(
    private readonly repository: CachedRepository,
    private readonly onProgress?: LayerProgress,
  ) {}

  /** Nothing if the container would see no such file. */
  async accounts(layers: readonly Descriptor[], path: string, links = 0): Promise<AccountLine[] | undefined> {
    if (links > MAX_LINKS) return undefined;
    const steps = stepsTo(path);
    /** What a higher layer has made a folder stays one, and hides a file or link of that name. */
    const folders = new Set<string>();
    for (const [index, layer] of [...layers.entries()].reverse()) {
      const { entries, hidden } = await this.notesOn(layer, path);
      for (const step of steps) {
        const entry = entries[step];
        if (entry?.kind === 'folder' && step !== path) folders.add(step);
        else if (entry) {
          if (folders.has(step)) return undefined;
          if (entry.kind === 'file') return step === path ? entry.accounts : undefined;
          if (!('target' in entry)) return undefined;
          // A hard link has the content that its target had then. A symbolic link leads to whatever is there now.
          const isHard = entry.kind === 'hardlink';
          const from = isHard ? '/' : posix.dirname(step);
          const target = posix.resolve(from, entry.target, `.${path.slice(step.length)}`);
          return this.accounts(isHard ? layers.slice(0, index + 1) : layers, target, links + 1);
        }
      }
      if (steps.some((step) => hidden.includes(step))) return undefined;
    }
    return undefined;
  }

  private async notesOn(layer: Descriptor, path: string): Promise<LayerNotes> {
    // The groups are mostly wanted from the same layer as the users, which is then downloaded once.
    const paths = path === PASSWD || path === GROUP ? [PASSWD, GROUP] : [path];
    const key = `layer ${layer.digest} ${JSON.stringify(paths)}`;
    const known = this.visited.get(key);
    if (known) return known;
    this.visitedBytes += layer.size;
    if (this.visitedBytes > MAX_LAYER_BYTES)
      throw new Unreadable(`needs more than ${MAX_LAYER_BYTES / MEGABYTE} MB of layers read to find its user`);

    const { signal } = this.repository.client.lookup;
    const ask = (): Promise<LayerNotes> =>
      untilAborted(
        downloads(() => readLayer(this.download(layer), paths, signal)),
        signal,
      );
    const { value } = await this.repository.answer({ key, codec: NOTES, maxAgeMs: () => Infinity, ask });
    this.visited.set(key, value);
    return value;
  }

  private async *download(layer: Descriptor): AsyncGenerator<Uint8Array> {
    for await (const piece of this.repository.client.pieces(layer)) {
      this.downloadedBytes += piece.length;
      this.onProgress?.(this.downloadedBytes);
      yield piece;
    }
  }
}
