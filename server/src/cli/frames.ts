// The line that the text format shows under a finding, with nothing secret in it.
import type { Finding } from '../findings/finding';
import { documentsWith } from '../project/file-summary';
import { notRendered } from '../rules/not-rendered';
import { unreadable } from '../rules/unreadable';
import type { CheckedFile } from '../service/check-file';
import { isDefined } from '../util/collections';
import { mask, maskValues } from '../util/mask';
import { weakMemo } from '../util/memo';
import { readDocuments } from '../yaml/document';
import { overlaps, type Span } from '../yaml/span';
import { type Excerpt, Positions } from './positions';

/** How much of a long line is looked at on each side. A frame that is cut first might end within a login. */
const REACH = 2500;

export function frameOf(finding: Finding, checked: CheckedFile, positions: Positions): Excerpt {
  const { span } = finding;
  const from = Math.min(positions.of(span).column - 1, REACH);
  const [line = ''] = checked.text.slice(span.start - from, span.start + REACH).split(/[\r\n]/, 1);
  const to = Math.min(from + span.end - span.start, line.length);
  if (isUnreadable(finding, checked) || isInSecret(finding, checked))
    return new Positions(maskValues(line)).excerpt({ start: from, end: to });

  const masked = (text: string): string => mask(text, checked.secrets);
  const shown = masked(line);
  if (shown === line) return positions.excerpt(span);
  // Where the underline starts or ends within a secret, it runs to that end of the line.
  const [before, after] = [masked(line.slice(0, from)), masked(line.slice(to))];
  const start = shown.startsWith(before) ? before.length : 0;
  return new Positions(shown).excerpt({ start, end: shown.length - (shown.endsWith(after) ? after.length : 0) });
}

/** A kustomization that does not parse gets a note in place of the usual finding. */
function isUnreadable({ rule, span }: Finding, checked: CheckedFile): boolean {
  return rule === unreadable.id || (rule === notRendered.id && problemsOf(checked).some((one) => overlaps(one, span)));
}

const problemsOf = weakMemo(({ text }: CheckedFile): Span[] =>
  readDocuments(text)
    .map(({ problem }) => problem)
    .filter(isDefined),
);

/** Only what comes of a rendering can be placed there. */
function isInSecret({ span, via }: Finding, checked: CheckedFile): boolean {
  return via.length > 0 && secretSpansOf(checked).some((secret) => overlaps(secret, span));
}

const secretSpansOf = weakMemo(({ text }: CheckedFile): Span[] =>
  documentsWith(
    text,
    (kind) => kind === 'Secret',
    (source) => source.includes('secretGenerator'),
  )
    .flatMap(({ root }) => [root, ...root.get('items').items])
    .flatMap((value) =>
      (value.get('kind').string === 'Secret' ? ['data', 'stringData'] : ['secretGenerator']).map((key) =>
        value.get(key),
      ),
    )
    .filter(({ isSet }) => isSet)
    .map(({ span }) => span),
);
