// Says what was not rendered, and why.
import { isDeclaration, mayDeclare } from '../kubernetes/declaration';
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { groupBy } from '../util/collections';
import { weakMemo } from '../util/memo';
import { counted } from '../util/words';
import type { Document } from '../yaml/document';
import type { LocatedRendering } from './locate';
import { FETCH_CURE, type NotRendered, Overrun, PIPE_CURE, ToolError } from './not-rendered';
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
  const { message, cure = usualCure(reason, result.target) } = reason;
  const { noun, declaration } = result.target;
  const subject = declaration ? `${declaration.kind} ${declaration.name}`.trim() : `This ${noun}`;
  const outcome = !isFailed(result) ? 'only partly checked' : declaration ? 'not checked' : 'not rendered';
  const kinds = Array.from(
    groupBy(declarationsBelow(result), ({ kind }) => kind),
    ([kind, { length }]) => counted(length, kind),
  );
  const below = kinds.length > 0 ? `That leaves ${kinds.sort().join(' and ')} in it unchecked too.` : undefined;
  // The only charts that a chart fetches are its dependencies.
  const why =
    !declaration && noun === 'chart' && reason.needsFetch ? message.replace(/^the chart /, 'its dependency ') : message;
  const statement = `${subject} was ${outcome}, because ${why.replace(/\.$/, '')}.`;
  return [statement, cure, below].filter(Boolean).join(' ');
}

/** For a reason that has none of its own. */
function usualCure(reason: NotRendered, { noun }: Target): string {
  if (reason instanceof Overrun) return PIPE_CURE;
  if (!(reason instanceof ToolError)) return 'Correct that, or pipe a rendering of your own to "podmit check -".';
  return noun === 'chart'
    ? 'Correct that or, if it needs values, list them under helm in .podmit.yaml.'
    : 'Correct that.';
}

/** The declarations in the files of a target that failed. None of them became a target, and its note speaks for all. */
export const declarationsBelow = weakMemo((result: RenderResult): readonly Resource[] => {
  const { target, sources } = result;
  const files = isFailed(result) ? target.files().filter((file) => mayDeclare(sources.text(file) ?? '')) : [];
  const isItself = ({ kind, name }: Resource): boolean =>
    kind === target.declaration?.kind && name === target.declaration.name;
  return files
    .flatMap((file) => wholeDeclarationsIn(sources.documents(file)))
    .filter((resource) => !isItself(resource));
});

/** The same for notes that one action would cure. */
export function causeOf(reason: NotRendered): string {
  return reason.cure === FETCH_CURE ? FETCH_CURE : `${reason.message} ${reason.cure}`;
}

/** The declarations of a text that say where their chart or files come from. Any other is a patch. */
export function wholeDeclarationsIn(documents: readonly Document[]): Resource[] {
  const namesSource = ({ value }: Resource): boolean =>
    [['sourceRef'], ['chartRef'], ['chart', 'spec', 'sourceRef'], ['destination'], ['generators']].some(
      (steps) => value.get('spec', ...steps).isSet,
    );
  return documents
    .filter(({ templated, problem }) => !templated && !problem)
    .flatMap(resourcesOf)
    .filter((resource) => isDeclaration(resource) && namesSource(resource));
}
