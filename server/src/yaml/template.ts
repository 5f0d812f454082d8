/** Stands in for each character of an inline template action. It is a private-use character, so it reads as text. */
export const PLACEHOLDER = '\uE000';

/**
 * Hides Go template actions so that the literal YAML around them can be read. Every offset and line break stays where
 * it is. Actions that have their lines to themselves become blank; the others become placeholders.
 */
export function maskActions(text: string): string {
  let masked = '';
  let copied = 0;
  for (let start = text.indexOf('{{'); start >= 0; start = text.indexOf('{{', copied)) {
    const end = endOfActions(text, start);
    const actions = text.slice(start, end);
    const alone = startsLine(text, start) && /^[ \t]*(?:#|\r?\n|$)/.test(text.slice(end, end + 200));
    const firstLine = alone ? 0 : actions.search(/[\r\n]|$/);
    // A tab before such actions is mostly trimmed by them, and kubectl would refuse it on a blank line.
    const before = text.slice(copied, start);
    masked += alone ? before.trimEnd() + before.slice(before.trimEnd().length).replaceAll('\t', ' ') : before;
    masked += PLACEHOLDER.repeat(firstLine);
    masked += actions.slice(firstLine).replace(/[^\r\n]/g, ' ');
    copied = end;
  }
  return masked + text.slice(copied);
}

function startsLine(text: string, offset: number): boolean {
  let at = offset;
  while (text[at - 1] === ' ' || text[at - 1] === '\t') at--;
  return at === 0 || text[at - 1] === '\n';
}

/** The end of a run of actions with nothing but spaces between them. */
function endOfActions(text: string, start: number): number {
  const another = /[ \t]*\{\{/y;
  another.lastIndex = start;
  let end = start;
  while (another.test(text)) another.lastIndex = end = endOfAction(text, another.lastIndex);
  return end;
}

/** An action that is still being typed ends where the next one begins, or else with its line. */
function endOfAction(text: string, body: number): number {
  const token = /"(?:[^"\\\n]|\\.)*"|`[^`]*`|\/\*[^]*?(?:\*\/|$)|\}\}|\{\{/g;
  token.lastIndex = body;
  let match = token.exec(text);
  while (match && match[0] !== '}}' && match[0] !== '{{') match = token.exec(text);
  if (match?.[0] === '}}') return token.lastIndex;
  return body + text.slice(body, match?.index).search(/[\r\n]|$/);
}
