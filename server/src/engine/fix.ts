// The fixes for one finding.
import type { ImageUse } from '../kubernetes/image-use';
import { readDocuments, type Document } from '../yaml/document';
import { commentAbove, editDocument, type Change } from '../yaml/edit';
import type { Splice } from '../yaml/span';
import type { Analysis } from './analyse';
import type { Finding } from './report';
import { IGNORE } from './suppress';
import { judged, tryChanges } from './try-changes';

export { hardenAll, hardenTitle, hardenWorkload, MAX_ROUNDS, safeChanges, type Hardening } from './harden';

export interface TriedFix {
  readonly title: string;
  readonly splices: readonly Splice[];
  readonly safe?: boolean;
}

/** Those of a finding's fixes that work on this text. */
export function quickFixes(analysis: Analysis, finding: Finding): TriedFix[] {
  const document = finding.workload?.resource.document ?? documentAt(analysis.documents, finding.span.start);
  if (!document || finding.fixes.length === 0) return [];
  const before = judged(document, analysis.context);
  return finding.fixes.flatMap(({ title, changes, safe }) => {
    const edit = tryChanges(before, changes, finding.workload ? [finding.workload] : [], analysis.context)?.edit;
    if (!edit) return [];
    return {
      title: edit.spilled.length > 0 ? `${title}, for all that share the anchor` : title,
      splices: edit.splices,
      safe,
    };
  });
}

/** Comments that silence a finding. They work on any YAML file, such as a patch, values or a template. */
export function ignoreFixes(text: string, { rule, span }: Finding): TriedFix[] {
  const select = (source: string, start: number): boolean => start <= span.start && span.start <= start + source.length;
  const document = readDocuments(text, { select }).at(-1);
  if (!document) return [];
  const firstLine = document.start + Math.max(0, document.text.search(/^[ \t]*[^\s#]/m));
  const comments = [
    { title: `Ignore ${rule} here`, splice: commentAbove(document, span.start, `${IGNORE}: ${rule}`) },
    { title: `Ignore ${rule} in this file`, splice: commentAbove(document, firstLine, `${IGNORE}-file: ${rule}`) },
  ];
  return comments.flatMap(({ title, splice }) => (splice ? { title, splices: [splice] } : []));
}

/** Adds a digest to each image and keeps its tag. A document that cannot be edited is left out. */
export function pinImages(digests: ReadonlyMap<ImageUse, string>): Splice[] {
  const byDocument = new Map<Document, Change[]>();
  for (const [{ resource, value, text }, digest] of digests) {
    const changes = byDocument.get(resource.document) ?? [];
    changes.push({ op: 'set', path: value.path, value: `${text}@${digest}` });
    byDocument.set(resource.document, changes);
  }
  return [...byDocument].flatMap(([document, changes]) => editDocument(document, changes)?.splices ?? []);
}

function documentAt(documents: readonly Document[], offset: number): Document | undefined {
  return documents.findLast(({ start }) => start <= offset);
}
