// Says what was not rendered, and why.
import type { Analysis } from '../engine/analyse';
import { isDeclaration } from '../kubernetes/declaration';
import type { Resource } from '../kubernetes/resource';
import { isDefined } from '../util/collections';
import type { Span } from '../yaml/span';
import type { LocatedRendering } from './locate';
import { FETCH_CURE, type NotRendered } from './not-rendered';
import type { Sources } from './sources';
import type { Placement, Target } from './target';

export interface FailedRendering extends Placement {
  readonly sources: Sources;
  readonly error: NotRendered;
}

export type RenderResult = LocatedRendering | FailedRendering;

export function isFailed(result: RenderResult): result is FailedRendering {
  return 'error' in result;
}

/** Why the target, or a part of it, was not rendered. */
export function reasonsOf(result: RenderResult): readonly NotRendered[] {
  return isFailed(result) ? [result.error] : (result.unrenderedParts ?? []);
}

export function whyNotRendered(result: RenderResult, reason: NotRendered): string {
  const { noun, declaration } = result.target;
  const subject = declaration ? `${declaration.kind} ${declaration.name}`.trim() : `This ${noun}`;
  const partly = `${subject} was only partly checked`;
  const failed = declaration ? `${subject} was not checked` : `${partly}. It was not rendered`;
  return withReason(isFailed(result) ? failed : partly, reason);
}

/** For a declaration that never became a target, because what should have put it out did not. */
export function whyNotDeclared({ kind, name }: Resource, owner: Target, result: RenderResult | undefined): string {
  if (!result || !isFailed(result))
    return `${kind} ${name} was not checked, because nothing deploys its ${owner.noun}.`;
  return withReason(`${kind} ${name} was not checked. Its ${owner.noun} was not rendered`, result.error);
}

function withReason(statement: string, { message, cure }: NotRendered): string {
  return [`${statement}, because ${message.replace(/\.$/, '')}.`, cure].filter(isDefined).join(' ');
}

/** The same for notes that one action would cure. */
export function causeOf(reason: NotRendered): string {
  return reason.cure === FETCH_CURE ? FETCH_CURE : `${reason.message} ${reason.cure}`;
}

/** The declarations of a text that say where their chart or files come from. Any other is a patch. */
export function wholeDeclarationsIn({ documents }: Analysis): { readonly resource: Resource; readonly span: Span }[] {
  const namesSource = ({ value }: Resource): boolean =>
    [['sourceRef'], ['chartRef'], ['chart', 'spec', 'sourceRef'], ['destination'], ['generators']].some(
      (steps) => value.get('spec', ...steps).isSet,
    );
  return documents
    .filter(({ document }) => !document.templated && !document.problem)
    .flatMap(({ document, resources }) =>
      resources
        .filter((resource) => isDeclaration(resource) && namesSource(resource))
        .map((resource) => ({ resource, span: document.root.get(...resource.value.path, 'metadata', 'name').focus })),
    );
}
