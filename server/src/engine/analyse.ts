// Text and context in, findings out. Nothing here touches a disk, a clock or the network.
import { toNamespace, type Namespace } from '../kubernetes/namespace';
import { resourcesOf, type Resource } from '../kubernetes/resource';
import { MAX_FILE_BYTES, unreadable } from '../rules/unreadable';
import { readDocuments, type Document, type ParseCache } from '../yaml/document';
import { mayHold } from '../yaml/split';
import type { Context } from './context';
import { inFileOrder, plainFinding } from './finding';
import { isWanted, judgeDocument } from './judge-document';
import type { Report } from './report';
import { IGNORE, silencer } from './suppress';

export interface Analysis extends Report {
  readonly text: string;
  /** Those that were worth parsing. */
  readonly documents: readonly Document[];
  readonly resources: readonly Resource[];
  /** The given context, with the Namespaces of this text put first. */
  readonly context: Context;
}

export const TOO_LARGE = `It is larger than the limit of ${MAX_FILE_BYTES / 1e6} MB`;

export function analyse(text: string, given: Context = {}, cache?: ParseCache): Analysis {
  if (text.length > MAX_FILE_BYTES) return unread(TOO_LARGE);
  const mayIgnore = text.includes(IGNORE);
  const select = (source: string): boolean =>
    mayHold(source, (kind) => isWanted(kind, given)) || (mayIgnore && source.includes(IGNORE));
  const documents = readDocuments(text, { select, template: given.template, cache });
  const resources = documents.flatMap(resourcesOf);
  const context = withOwnNamespaces(given, resources);
  const reports = documents.map((document) => judgeDocument(document, context));
  const silences = silencer(documents);
  const findings = reports.flatMap((report) => report.findings).filter(({ rule, span }) => !silences(rule, span));
  return {
    text,
    documents,
    resources,
    context,
    silences,
    workloads: reports.flatMap((report) => report.workloads),
    images: reports.flatMap((report) => report.images).map((use) => ({ use, span: use.value.span, via: [] })),
    findings: inFileOrder(findings),
  };
}

/** The analysis of a file that could not be read at all. `why` is a sentence without its full stop. */
export function unread(why: string): Analysis {
  const finding = plainFinding(unreadable.id, 'enforce', { start: 0, end: 0 }, `This file was not checked. ${why}.`);
  return { ...analyse(''), findings: [finding] };
}

function withOwnNamespaces(context: Context, resources: readonly Resource[]): Context {
  const own = new Map<string, Namespace[]>();
  for (const namespace of resources.flatMap((resource) => toNamespace(resource) ?? [])) {
    own.set(namespace.name, [...(own.get(namespace.name) ?? []), namespace]);
  }
  return { ...context, namespaces: (name) => own.get(name) ?? context.namespaces?.(name) ?? [] };
}
