import picocolors from 'picocolors';

export type Colors = ReturnType<typeof picocolors.createColors>;

export function colorsFor(stream: NodeJS.WriteStream): Colors {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const wanted = FORCE_COLOR ? FORCE_COLOR !== '0' : stream.isTTY && TERM !== 'dumb';
  return picocolors.createColors(!NO_COLOR && wanted === true);
}

/** Text from a file, a registry or a certificate must not move the cursor, start a line or reorder what is shown. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu, (char) => (/\s/.test(char) ? ' ' : '\uFFFD'));
}

/** One line that is rewritten as work goes on, and only on a terminal. An empty text clears it. */
export function showProgress(text: string): void {
  const { stderr } = process;
  if (stderr.isTTY && process.env.TERM !== 'dumb') stderr.write(`\r\x1B[K${text.slice(0, (stderr.columns || 80) - 1)}`);
}

export function printLines(lines: readonly string[], stream: NodeJS.WriteStream): void {
  stream.write(lines.map((line) => `${printable(line)}\n`).join(''));
}
