// The requests that are answered from what is shown of a file, and so on either thread.
import type { Position, Range } from 'vscode-languageserver';
import type { ShownFile } from '../service/basis';
import type { ClientFeatures } from './capabilities';
import { diagnosticsOf } from './diagnostics';
import type { Documents } from './documents';
import { hover } from './hover';
import { inlayHints } from './inlay-hints';

/** Each request has those of the last two that the protocol gives it. */
export interface DocumentParams {
  readonly textDocument: { readonly uri: string };
  readonly position: Position;
  readonly range: Range;
}

type DocumentAnswer = (
  shown: ShownFile,
  params: DocumentParams,
  can: ClientFeatures,
  documents: Documents,
) => object | null;

export const PULL = 'textDocument/diagnostic';

export const ANSWERS: ReadonlyMap<string, DocumentAnswer> = new Map<string, DocumentAnswer>([
  [PULL, (shown, _, can, documents) => ({ kind: 'full', items: diagnosticsOf(shown, can, documents) })],
  [
    'textDocument/hover',
    (shown, { position }, can, documents) => hover(shown, documents.linesOf(shown.file, shown.text), position, can),
  ],
  [
    'textDocument/inlayHint',
    (shown, { range }, _, documents) => inlayHints(shown, documents.linesOf(shown.file, shown.text), range),
  ],
]);
