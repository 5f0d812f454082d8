// Several renderings as one, such as the files of a folder or the sources of an application.
import type { Resource } from '../kubernetes/resource';
import { getOrCompute, groupBy } from '../util/collections';
import { joinSecrets } from '../util/mask';
import { placedAt } from '../yaml/document';
import { shift } from '../yaml/span';
import { counterpart, type Field, type SourceMap, sourceMapOfParts } from './source-map';
import type { Rendering } from './target';

interface JoinedPart {
  readonly rendering: Rendering;
  /** Where its text begins in the whole. */
  readonly start: number;
}

const SEPARATOR = '\n---\n';

export function joinRenderings(renderings: readonly Rendering[]): Rendering {
  const [only] = renderings;
  if (only && renderings.length === 1) return only;
  const parts: JoinedPart[] = [];
  let text = '';
  for (const rendering of renderings) {
    text += SEPARATOR;
    parts.push({ rendering, start: text.length });
    // A byte-order mark may only open a text.
    text += withoutFileComments(rendering.text).replace(/^\uFEFF/, '\n');
  }
  const whole = new JoinedText(parts);
  return {
    text,
    defaultNamespace: only?.defaultNamespace,
    unreadValues: renderings.flatMap(({ unreadValues = [] }) => unreadValues),
    secrets: joinSecrets(renderings.map(({ secrets }) => secrets)),
    unrenderedParts: renderings.flatMap(({ unrenderedParts = [] }) => unrenderedParts),
    resourceId(resource) {
      const { part, field } = whole.inPart({ resource, value: resource.value });
      return `${parts.indexOf(part)} ${part.rendering.resourceId(field.resource)}`;
    },
    trace: (fields) => traceParts(whole, parts, fields),
    inputErrors: inputErrorsOf(renderings),
    unprintedApis: () => renderings.flatMap((one) => one.unprintedApis?.() ?? []),
  };
}

export function inputErrorsOf(renderings: readonly Rendering[]): Rendering['inputErrors'] {
  return async () =>
    (await Promise.all(renderings.map(async ({ inputErrors }) => (await inputErrors?.()) ?? []))).flat();
}

/** Such a comment is meant for one file, and must not silence the others that end up in the same text. No offset moves. */
export function withoutFileComments(text: string): string {
  return text.replaceAll('podmit-ignore-file', 'podmit-unused-file');
}

class JoinedText {
  private readonly resources = new WeakMap<Resource, Resource>();

  constructor(private readonly parts: readonly JoinedPart[]) {}

  /** The same field, as the part that it is in knows it. */
  inPart(field: Field): { readonly part: JoinedPart; readonly field: Field } {
    const { resource, span } = field;
    const part = this.parts.findLast(({ start }) => start < resource.document.end);
    if (!part) throw new Error('The resource is in no part of the rendering.');
    const own = getOrCompute(this.resources, resource, () => {
      const document = placedAt(resource.document, resource.document.start - part.start);
      return { ...resource, document, value: document.root.get(...resource.value.path) };
    });
    return { part, field: { ...field, ...counterpart(field, own), span: span && shift(span, -part.start) } };
  }
}

async function traceParts(
  whole: JoinedText,
  parts: readonly JoinedPart[],
  fields: readonly Field[],
): Promise<SourceMap> {
  const byPart = groupBy(
    fields.map((field) => whole.inPart(field)),
    ({ part }) => part,
  );
  const maps = await Promise.all(
    parts.map((part) => part.rendering.trace(byPart.get(part)?.map(({ field }) => field) ?? [])),
  );
  return sourceMapOfParts((asked) => {
    const { part, field } = whole.inPart(asked);
    return { map: maps[parts.indexOf(part)] as SourceMap, field };
  });
}
