// Prints new data. Existing text is never printed again.
import { isDataList, isDataMap, type Data, type Scalar } from '../node';
import { plainScalar } from '../scalar';
import type { Style } from './layout';

/** Text that is safe without quotes in both block and flow context. */
const PLAIN = /^[\w/][\w./@*+=-]*(?::[\w./@*+=-]+)*$/;
/** Kubernetes takes these for strings, but other YAML tools do not. */
const DATE_OR_TIME = /^\d[\d:-]*$/;

export function printScalar(value: Scalar | null, { json }: Style): string {
  if (typeof value !== 'string') return String(value);
  if (!json && PLAIN.test(value) && !DATE_OR_TIME.test(value) && plainScalar(value) === value) return value;
  return JSON.stringify(value).replace(/[\u007F-\u009F\u2028\u2029\uE000\uFEFF]/g, (char) => {
    return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

/** A scalar or an empty collection: it has no block form. */
export function isAtom(data: Data): boolean {
  return typeof data !== 'object' || data === null || Object.keys(data).length === 0;
}

/** On one line, or with `indent` over several as JSON is usually written. */
export function printFlow(data: Data, style: Style, indent?: string): string {
  if (!isDataList(data) && !isDataMap(data)) return printScalar(data, style);
  const spread = indent !== undefined && !isAtom(data);
  const inner = spread ? indent + style.step : undefined;
  const entries = flowEntries(data, style, inner);
  const body = spread ? `${entries.map((entry) => style.eol + inner + entry).join(',')}${style.eol}${indent}` : '';
  return isDataList(data) ? `[${body || entries.join(', ')}]` : `{${body || entries.join(', ')}}`;
}

export function flowEntries(data: Data, style: Style, indent?: string): string[] {
  if (isDataList(data)) return data.map((item) => printFlow(item, style, indent));
  const entries = isDataMap(data) ? Object.entries(data) : [];
  return entries.map(([key, value]) => `${printScalar(key, style)}: ${printFlow(value, style, indent)}`);
}

/** The lines of a value in block style, not yet indented. */
export function blockLines(data: Data, style: Style): string[] {
  if (isAtom(data)) return [printFlow(data, style)];
  if (isDataList(data)) {
    return data.flatMap((item) => blockLines(item, style).map((line, index) => (index === 0 ? '- ' : '  ') + line));
  }
  return Object.entries(isDataMap(data) ? data : {}).flatMap(([key, value]) => {
    const head = `${printScalar(key, style)}:`;
    if (isLines(value)) return [`${head} |-`, ...value.split('\n').map((line) => style.step + line)];
    if (isAtom(value)) return `${head} ${printFlow(value, style)}`;
    return [head, ...blockLines(value, style).map((line) => stepFor(value, style) + line)];
  });
}

/** Text of several lines that a literal block holds as it is. */
function isLines(data: Data): data is string {
  return typeof data === 'string' && /^[!-~][ -~]*(?:\n *[!-~][ -~]*)+$/.test(data);
}

/** A text of its own, without a last line break. */
export function printBlock(data: Data): string {
  return blockLines(data, { eol: '\n', step: '  ', listStep: '  ', json: false }).join('\n');
}

/** How far a collection is indented below its key. */
export function stepFor(data: Data, style: Style): string {
  return isDataList(data) ? style.listStep : style.step;
}
