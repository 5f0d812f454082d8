// All that the command prints passes through here.
import fs from 'node:fs';
import picocolors from 'picocolors';
import { describeError } from '../project/files/text';
import { mask, maskData } from '../util/mask';
import { UsageError } from './options';

export type Colors = ReturnType<typeof picocolors.createColors>;
export type OutputStream = typeof process.stdout | typeof process.stderr;

export interface OutputStyle {
  readonly colors: Colors;
  /** In columns. */
  readonly width: number;
}

const MIN_WIDTH = 60;
/** These move the cursor, start a line or reorder what is shown. */
const CONTROLS = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu;
/** GitHub Actions and Azure Pipelines take this for a command wherever it stands in a line. */
const INLINE_COMMAND = /#(?=#(?:vso)?\[)/g;
/** GitHub Actions also takes a line that starts with two colons for one. */
const LINE_COMMAND = /^([^\S\n]*)::/gm;

export function colorsFor(stream: OutputStream): Colors {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const wanted = FORCE_COLOR ? FORCE_COLOR !== '0' : stream.isTTY && TERM !== 'dumb';
  return picocolors.createColors(!NO_COLOR && wanted === true);
}

/** Lines are wrapped only on a terminal, so that a search of a log or a pipe finds whole sentences. */
export function styleFor(stream: OutputStream): OutputStyle {
  return { colors: colorsFor(stream), width: stream.isTTY ? Math.max(stream.columns || 80, MIN_WIDTH) : Infinity };
}

export function withoutControls(text: string): string {
  return text.replace(CONTROLS, (char) => (/\s/.test(char) ? ' ' : '\uFFFD'));
}

/** Text from a file, a registry or a certificate, as part of a line. It shows no credential, and steers nothing. */
export function printable(text: string): string {
  return withoutControls(mask(text)).replace(INLINE_COMMAND, '# ');
}

/** Characters that would steer a terminal or a CI job are escaped, which changes nothing for a parser. */
export function toJson(data: object): string {
  const escape = (char: string): string =>
    char === '\n' ? char : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(maskData(data), undefined, 2).replace(CONTROLS, escape).replace(INLINE_COMMAND, escape)}\n`;
}

/** One line that is rewritten as work goes on, and only on a terminal. An empty text clears it. */
export function showProgress(text: string): void {
  const { stderr } = process;
  if (stderr.isTTY && process.env.TERM !== 'dumb') stderr.write(`\r\x1B[K${text.slice(0, (stderr.columns || 80) - 1)}`);
}

export function printLines(lines: readonly string[], stream: OutputStream): void {
  printText(lines.map((line) => `${printable(line)}\n`).join(''), stream);
}

/** For lines whose parts are `printable` already. */
export function printText(text: string, stream: OutputStream): void {
  write(text.replace(LINE_COMMAND, '$1\\::'), stream);
}

/** Writes the data as it is. Throws a `UsageError` if a file does not take all of it. */
export function write(data: string | Buffer, stream: OutputStream): void {
  try {
    const stats = fs.fstatSync(stream.fd);
    // Node's own stream writes to a file once, and does not look at how much was taken.
    if (stats.isFile() || (stats.isCharacterDevice() && !stream.isTTY)) fs.writeFileSync(stream.fd, data);
    else stream.write(data);
  } catch (error) {
    throw new UsageError(describeLostOutput(error));
  }
}

export function describeLostOutput(error: unknown): string {
  return `the output was not written whole: ${describeError(error)}`;
}
