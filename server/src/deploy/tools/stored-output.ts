// What a tool printed, on disk. It may hold Secrets, so only someone who has all of its inputs can find or read it.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { MEGABYTE } from '../../registry/oci';
import { DiskStore } from '../../registry/disk-store';
import { attempt } from '../../util/attempt';

const MAX_DISK_BYTES = 512 * MEGABYTE;
const CIPHER = 'aes-256-gcm';

/** An entry is a nonce, the cipher's tag, and the compressed text. */
const NONCE_END = 12;
const TAG_END = NONCE_END + 16;

/** A `fingerprint` is the hash of all inputs. It is written nowhere. */
export class StoredOutput {
  private readonly disk: DiskStore;

  constructor(cacheDir: string) {
    this.disk = new DiskStore(cacheDir, MAX_DISK_BYTES, 'renderings');
  }

  /** Nothing for an entry that is missing or damaged. */
  async read(fingerprint: string): Promise<string | undefined> {
    const content = (await this.disk.read(derive(fingerprint, 'name').toString('hex')))?.content;
    if (!content) return undefined;
    const decrypt = (): string => {
      const decipher = createDecipheriv(CIPHER, derive(fingerprint, 'key'), content.subarray(0, NONCE_END));
      decipher.setAuthTag(content.subarray(NONCE_END, TAG_END));
      return gunzipSync(Buffer.concat([decipher.update(content.subarray(TAG_END)), decipher.final()])).toString();
    };
    return attempt(decrypt)?.value;
  }

  async write(fingerprint: string, text: string): Promise<void> {
    const nonce = randomBytes(NONCE_END);
    const cipher = createCipheriv(CIPHER, derive(fingerprint, 'key'), nonce);
    const encrypted = Buffer.concat([cipher.update(gzipSync(text, { level: 1 })), cipher.final()]);
    const content = Buffer.concat([nonce, cipher.getAuthTag(), encrypted]);
    await this.disk.write(derive(fingerprint, 'name').toString('hex'), { at: Date.now(), content });
  }
}

function derive(fingerprint: string, purpose: 'name' | 'key'): Buffer {
  return createHmac('sha256', fingerprint).update(purpose).digest();
}
