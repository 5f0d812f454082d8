// Helm's hooks: objects that are made only at some events in the life of a release.
import type { Resource } from '../../kubernetes/resource';
import { readDocument } from '../../yaml/document';
import { blankedOut } from '../../yaml/span';
import { normalizeBreaks, split } from '../../yaml/split';
import type { Rendering } from '../target';

const ANNOTATION = 'helm.sh/hook';

export interface Hook {
  readonly name?: string;
  /** Such as `pre-install`. */
  readonly events: readonly string[];
}

export function isHook({ value }: Resource): boolean {
  return value.get('metadata', 'annotations', ANNOTATION).isSet;
}

export function mayHaveHooks({ text }: Rendering): boolean {
  return text.includes(ANNOTATION);
}

/** Blanks out the objects that fail the test, so that no other moves. One that is no hook is asked about with nothing. */
export function keeping(rendering: Rendering, test: (hook: Hook | undefined) => boolean): Rendering {
  const { text } = rendering;
  const failing = split(normalizeBreaks(text)).filter(({ start, end }) => !test(hookIn(text.slice(start, end))));
  return failing.length > 0 ? { ...rendering, text: blankedOut(text, failing) } : rendering;
}

function hookIn(document: string): Hook | undefined {
  const metadata = document.includes(ANNOTATION) ? readDocument(document).root.get('metadata') : undefined;
  const events = metadata?.get('annotations', ANNOTATION).string?.toLowerCase().split(',');
  return events && { name: metadata?.get('name').string, events: events.map((event) => event.trim()) };
}
