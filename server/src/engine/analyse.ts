// Text and environment in, findings out. Nothing here touches a disk, a clock or the network.
import { isDeepStrictEqual } from 'node:util';
import { inFileOrder } from '../findings/finding';
import { IGNORE, ignoreName, silencer, type Silencer } from '../findings/ignore-comments';
import {
  type ClusterObject,
  isObjectKind,
  isSameObject,
  mentionsObjects,
  toClusterObject,
} from '../kubernetes/cluster-objects';
import { isDeclaringKind, mayDeclare } from '../kubernetes/declaration';
import { toNamespace } from '../kubernetes/namespace';
import { grantsIn, mayGrant, mentionsConstraints, NO_GRANTS } from '../kubernetes/openshift/grants';
import { mayHoldPolicy } from '../kubernetes/policy-kinds';
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { mayHaveShape } from '../kubernetes/shapes';
import { getOrCompute, groupBy, isDefined } from '../util/collections';
import { type Document, readDocuments } from '../yaml/document';
import { shift, type Span } from '../yaml/span';
import { mayHold } from '../yaml/split';
import { checkDocument, type DocumentInputs, isWanted } from './check-document';
import { type Environment, namespaceOf, type TextOptions } from './environment';
import { joinReports, type Report } from './report';

/** Its findings are in file order, and without those that a comment silences. */
export interface Analysis extends Report {
  readonly text: string;
  /** Those that were worth parsing, each with its own results. */
  readonly documents: readonly DocumentAnalysis[];
  readonly silences: Silencer;
  readonly inputs: DocumentInputs;
  /** Whether the text names a constraint of OpenShift. */
  readonly namesConstraints: boolean;
  /** For the text of each document, whether it was worth parsing. */
  readonly choices: ReadonlyMap<string, boolean>;
}

/**
 * A result is kept while its document moves within the file. Its spans follow the document, but its resources and
 * fields keep the offsets that they had when it was computed.
 */
export interface DocumentAnalysis extends Report {
  readonly document: Document;
  readonly resources: readonly Resource[];
}

/** With the `previous` analysis of the same file, only the documents that have changed are parsed and checked. */
export function analyse(
  text: string,
  environment: Environment,
  options: TextOptions = {},
  previous?: Analysis,
): Analysis {
  const mayIgnore = text.includes(IGNORE);
  const namesConstraints = mentionsConstraints(text);
  const known = previous?.documents.map(({ document }) => document);
  const isAsBefore = previous?.inputs.environment === environment && previous.namesConstraints === namesConstraints;
  const choices = new Map<string, boolean>();
  const isWorthParsing = (source: string): boolean =>
    (mayDeclare(source) && mayHold(source, isDeclaringKind)) ||
    mayHold(source, (kind) => isWanted(kind, environment) || isObjectKind(kind) || mayHaveShape(kind, source)) ||
    (environment.policies !== undefined && mayHoldPolicy(source)) ||
    (namesConstraints && mayHold(source, mayGrant)) ||
    (mayIgnore && source.includes(IGNORE));
  const select = (source: string): boolean =>
    getOrCompute(
      choices,
      source,
      () => (isAsBefore ? previous.choices.get(source) : undefined) ?? isWorthParsing(source),
    );
  const parsed = readDocuments(text, {
    select,
    template: options.template,
    known,
    mayRecur: options.isRendered === true,
  });
  const ownGrants = namesConstraints ? grantsIn(parsed.flatMap(resourcesOf)) : NO_GRANTS;
  const ownObjects = objectsIn(parsed, environment, options);
  const inputs = { environment, options, ownNamespaces: namespacesIn(parsed), ownGrants, ownObjects };

  const byTree = groupBy(previous ? reusableIn(previous, inputs) : [], ({ document }) => document.tree);
  const documents = parsed.map((document) => {
    // Each is used once, so that two documents with the same text still have workloads of their own.
    const earlier = byTree.get(document.tree)?.shift();
    const isSame = earlier?.document.text === document.text && !document.problem && !earlier.document.problem;
    return isSame ? moved(earlier, document) : checkDocument(document, inputs);
  });

  const silences = silencer(parsed);
  const { workloads, images, findings } = joinReports(documents);
  const audible = findings.filter((finding) => !silences(ignoreName(finding), finding.span));
  return {
    text,
    documents,
    silences,
    inputs,
    namesConstraints,
    choices,
    workloads,
    images,
    findings: inFileOrder(audible),
  };
}

function namespacesIn(documents: readonly Document[]): DocumentInputs['ownNamespaces'] {
  const resources = documents.filter(({ text }) => text.includes('Namespace')).flatMap(resourcesOf);
  const namespaces = resources.map((resource) => toNamespace(resource)).filter(isDefined);
  return groupBy(namespaces, ({ name }) => name);
}

/** What a patch or a template says of one is no definition. */
function objectsIn(documents: readonly Document[], environment: Environment, options: TextOptions): ClusterObject[] {
  if (options.partial) return [];
  return documents
    .filter(({ text, problem, templated }) => !problem && !templated && mentionsObjects(text))
    .flatMap(resourcesOf)
    .flatMap((resource) => toClusterObject(resource, namespaceOf(resource, environment, options)) ?? []);
}

/** Typing above a LimitRange or a quota moves it, and that bears only on the findings which link to it. */
function reusableIn({ inputs: before, documents }: Analysis, inputs: DocumentInputs): readonly DocumentAnalysis[] {
  if (!areSame(before, inputs)) return [];
  if (before.ownObjects.every(({ place }, index) => isDeepStrictEqual(place, inputs.ownObjects[index]?.place)))
    return documents;
  return documents.filter(({ findings }) => !findings.some(({ related }) => related && !related.file));
}

function areSame(a: DocumentInputs, b: DocumentInputs): boolean {
  return (
    a.environment.id === b.environment.id &&
    isDeepStrictEqual(a.options, b.options) &&
    isDeepStrictEqual(a.ownNamespaces, b.ownNamespaces) &&
    a.ownObjects.length === b.ownObjects.length &&
    a.ownObjects.every((object, index) => isSameObject(object, b.ownObjects[index])) &&
    isDeepStrictEqual(a.ownGrants, b.ownGrants)
  );
}

function moved(earlier: DocumentAnalysis, document: Document): DocumentAnalysis {
  const by = document.start - earlier.document.start;
  if (by === 0) return earlier;
  const move = <T extends { readonly span: Span }>(item: T): T => ({ ...item, span: shift(item.span, by) });
  return {
    document,
    resources: earlier.resources,
    workloads: earlier.workloads.map(move),
    images: earlier.images.map(move),
    findings: earlier.findings.map(move),
  };
}
