// Bytes to text and back, so that an edit changes no byte that it did not mean to.
import { isUtf8 } from 'node:buffer';
import { getSystemErrorMap } from 'node:util';
import type { FileTree } from './tree';

/** `bytes` is anything that is not valid UTF-8, such as Latin-1 in a comment, which kubectl puts up with. */
export type Encoding = 'utf-8' | 'utf-8-bom' | 'utf-16le' | 'utf-16be' | 'bytes';

/** Without its byte-order mark. */
export interface Text {
  readonly text: string;
  readonly encoding: Encoding;
}

/** `why` is a sentence without its full stop. */
export interface Unread {
  readonly why: string;
  readonly text?: undefined;
}

const MAX_FILE_BYTES = 50_000_000;
const TOO_LARGE = `It is larger than the limit of ${MAX_FILE_BYTES / 1e6} MB`;

const BOM = '\uFEFF';
/** Stray bytes are kept as private-use characters from here on, since some of Latin-1's would count as line breaks. */
const STRAY = 0xf700;

export function readText(tree: FileTree, file: string): Text | Unread {
  try {
    const { kind = 'file', size = 0 } = tree.info(file) ?? {};
    if (kind !== 'file') return { why: 'It is not a regular file' };
    return size > MAX_FILE_BYTES ? { why: TOO_LARGE } : decode(tree.bytes(file));
  } catch (error) {
    return { why: `It cannot be read: ${describeError(error)}` };
  }
}

export function decode(bytes: Buffer): Text | Unread {
  if (bytes.length > MAX_FILE_BYTES) return { why: TOO_LARGE };
  const decoded = decodeAny(bytes);
  const { text } = decoded;
  if (text.includes('\0') && !text.includes('apiVersion') && text.replaceAll('\0', '').includes('apiVersion')) {
    return { why: 'It is neither UTF-8 nor UTF-16 with a byte-order mark' };
  }
  return decoded;
}

/** The text of an editor's buffer. */
export function bufferOf(text: string): Text | Unread {
  return text.length > MAX_FILE_BYTES ? { why: TOO_LARGE } : { text, encoding: 'utf-8' };
}

function decodeAny(bytes: Buffer): Text {
  const mark = bytes.length % 2 === 0 && bytes.length > 0 ? bytes.readUInt16BE(0) : 0;
  if (mark === 0xfffe) return { text: bytes.toString('utf16le', 2), encoding: 'utf-16le' };
  if (mark === 0xfeff) return { text: Buffer.from(bytes).swap16().toString('utf16le', 2), encoding: 'utf-16be' };
  if (isUtf8(bytes)) {
    const text = bytes.toString();
    return text.startsWith(BOM) ? { text: text.slice(1), encoding: 'utf-8-bom' } : { text, encoding: 'utf-8' };
  }
  const text = bytes.toString('latin1').replace(/^\xEF\xBB\xBF/, BOM);
  return {
    text: text.replace(/[\x80-\xFF]/g, (char) => String.fromCharCode(STRAY + char.charCodeAt(0))),
    encoding: 'bytes',
  };
}

export function encode({ text, encoding }: Text): Buffer {
  switch (encoding) {
    case 'utf-8':
      return Buffer.from(text);
    case 'utf-8-bom':
      return Buffer.from(BOM + text);
    case 'utf-16le':
      return Buffer.from(BOM + text, 'utf16le');
    case 'utf-16be':
      return Buffer.from(BOM + text, 'utf16le').swap16();
    case 'bytes':
      return Buffer.from(text.replace(BOM, '\xEF\xBB\xBF'), 'latin1'); // Keeps the low byte of each character.
  }
}

/** "no space left on device", without the system call and the path that Node adds. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? error.message;
}

/** Whether the comment that a file opens with says that a tool wrote it. */
export function isGenerated(text: string): boolean {
  const opening = text.slice(0, text.search(/^[ \t]*(?!---)[^\s#]/m));
  return /\bDO NOT EDIT\b/i.test(opening);
}
