// A Kustomization's `postBuild`: variables are substituted in what Kustomize has printed.
import { resourcesOf } from '../../kubernetes/resource';
import { groupBy, isDefined } from '../../util/collections';
import { readDocuments } from '../../yaml/document';
import { nearestWritten, valueAt } from '../../yaml/paths';
import type { Value } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import { below, type Origin } from '../origin';
import { type DataItem, dataReferredTo, type PlanContext, textAt } from '../references';
import type { Field, SourceChange, SourceMap } from '../source-map';
import type { RenderContext, Rendering, RenderSettings } from '../target';
import { envsubst, faultIn, type VariableLookup, variablesIn } from './envsubst';
import { rewritten } from './rewritten';

export interface Variables {
  /** One that the config gives has no origin. */
  readonly items: ReadonlyMap<string, Partial<DataItem>>;
  /** A source could not be read at all, so a variable that is not among the items may be set after all. */
  readonly isOpen: boolean;
}

const SWITCH = 'kustomize.toolkit.fluxcd.io/substitute';
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/** Nothing if Flux substitutes nothing. */
export async function variablesOf(postBuild: Origin, context: PlanContext): Promise<Variables | undefined> {
  const readsOthers = postBuild.value.get('substituteFrom').items.length > 0;
  const items = new Map(readsOthers ? configuredVariables(context.settings).items : []);
  let isOpen = false;
  for (const reference of postBuild.value.get('substituteFrom').items) {
    const data = await dataReferredTo(reference, context);
    isOpen ||= !data;
    // The config may give the value of an entry that is encrypted.
    for (const [name, item] of data ?? []) {
      const configured = context.settings.variables?.[name];
      items.set(name, item.text === undefined && configured !== undefined ? { text: configured } : item);
    }
  }
  for (const [name, value] of postBuild.value.get('substitute').entries) {
    items.set(name, { origin: { ...postBuild, value }, text: textAt(value) ?? '' });
  }
  const isAlways = textAt(postBuild.value, 'substituteStrategy') === 'Always';
  return items.size > 0 || isOpen || isAlways ? { items, isOpen } : undefined;
}

/** Those that the config says come from outside the repository. */
export function configuredVariables({ variables = {} }: RenderSettings): Variables {
  return { items: new Map(Object.entries(variables).map(([name, text]) => [name, { text }])), isOpen: true };
}

export async function substituted(
  rendering: Rendering,
  variables: Variables,
  context: RenderContext,
): Promise<Rendering> {
  const text = documentsOf(rendering)
    .map((one) => (optsOut(one) ? one : envsubst(one, lookUpIn(variables))))
    .join('');
  if (text === rendering.text) return rendering;
  const trace = (fields: readonly Field[]): Promise<SourceMap> => traceVariables(rendering, variables, fields);
  return rewritten({ ...rendering, trace }, text, context);
}

function documentsOf({ text }: Rendering): string[] {
  return text.split(/(?<=^---\r?\n)/m);
}

function optsOut(document: string): boolean {
  const metadata = document.includes(SWITCH) ? readDocuments(document)[0]?.root.get('metadata') : undefined;
  return ['labels', 'annotations'].some((field) => metadata?.get(field, SWITCH).string === 'disabled');
}

/** Why Flux would fail to substitute in the rendering, and then apply none of it. */
export async function substitutionFaults(
  rendering: Rendering,
  postBuild: Origin,
  { items }: Variables,
): Promise<NotRendered[]> {
  const invalid = [...items.keys()].find((name) => !VARIABLE_NAME.test(name));
  if (invalid !== undefined) {
    const reason = `Flux fails on the variable ${invalid}, and then deploys nothing`;
    const written = below(postBuild, 'substitute', invalid);
    const cure = 'Give it a name of letters, digits and underscores.';
    return [new NotRendered(reason, undefined, cure).about(written.value.isSet ? written : postBuild)];
  }
  let start = 0;
  for (const document of documentsOf(rendering)) {
    const fault = optsOut(document) ? undefined : faultIn(document);
    if (fault !== undefined) return [await unreadableUse(rendering, start + fault)];
    start += document.length;
  }
  return [];
}

/** The use is not quoted, since it may be in a Secret. */
async function unreadableUse(rendering: Rendering, offset: number): Promise<NotRendered> {
  const select = (text: string, start: number): boolean => start <= offset && offset < start + text.length;
  const [resource] = readDocuments(rendering.text, { select }).flatMap(resourcesOf);
  const field = resource && { resource, value: valueAt(resource.document.root, { start: offset, end: offset + 1 }) };
  return new NotRendered(
    `Flux fails on a "\${" in ${resource?.kind} ${resource?.name} that starts no variable, and then deploys nothing`,
    field && (await rendering.trace([field])).locate(field),
    `Write "$\${" there, or give the resource the annotation "${SWITCH}: disabled".`,
  );
}

/** Flux drops the line breaks of a value. */
function lookUpIn({ items, isOpen }: Variables): VariableLookup {
  return (name) => {
    const item = items.get(name);
    if (item) return item.text?.replaceAll('\n', '');
    return isOpen ? undefined : '';
  };
}

/** A variable that went into a value. */
interface VariableUse {
  readonly item: DataItem;
  /** The value before substitution, and the part of it that names the variable. */
  readonly written: string;
  readonly use: string;
}

/** The fields are those before substitution. One that a variable decides is traced to where the variable is set. */
async function traceVariables(
  rendering: Rendering,
  variables: Variables,
  fields: readonly Field[],
): Promise<SourceMap> {
  const useIn = (value: Value): VariableUse | undefined => {
    const written = nearestWritten(value).string ?? '';
    // A text of several lines is a file within the resource, and has lines of its own to point to.
    const uses = written.includes('\n') ? [] : variablesIn(written);
    const last = uses.findLast(({ name }) => variables.items.get(name)?.text);
    const { origin, text } = (last && variables.items.get(last.name)) ?? {};
    return last && origin && { item: { origin, text }, written, use: last.use };
  };
  const origins = fields.map(({ value }) => useIn(value)?.item.origin).filter(isDefined);
  const inner = await rendering.trace(fields);
  const maps = new Map<Rendering, SourceMap>();
  for (const [holder, own] of groupBy(origins, (origin) => origin.rendering)) maps.set(holder, await holder.trace(own));

  const setVariable = ({ item: { origin } }: VariableUse, text: string): readonly SourceChange[] | undefined =>
    maps.get(origin.rendering)?.toSource(origin.resource, { op: 'set', path: origin.value.path, value: text });
  const toSource: SourceMap['toSource'] = (resource, change) => {
    const value = resource.document.root.get(...change.path);
    const found = useIn(value);
    if (!found || (change.op !== 'set' && value.isSet)) return inner.toSource(resource, change);
    if (change.op !== 'set' || !value.isSet || typeof change.value === 'object') return undefined;
    if (found.written === found.use) return setVariable(found, String(change.value));
    // What is added to the end of the value, as a digest is, can be added to a variable that ends it.
    const present = envsubst(found.written, lookUpIn(variables));
    const wanted = String(change.value);
    const isAddition = found.written.endsWith(found.use) && wanted.startsWith(present);
    return isAddition
      ? setVariable(found, found.item.text + wanted.slice(present.length))
      : inner.toSource(resource, change);
  };
  return {
    toSource,
    definedAt: (field) => inner.definedAt(field),
    filesBehind: (resource) => inner.filesBehind(resource),
    locate(field) {
      const origin = useIn(field.value)?.item.origin;
      return (origin && maps.get(origin.rendering)?.locate(origin)) ?? inner.locate(field);
    },
    pins(use, digest) {
      if (!useIn(use.value)) return inner.pins(use, digest);
      return [toSource(use.resource, { op: 'set', path: use.value.path, value: `${use.text}@${digest}` })].filter(
        isDefined,
      );
    },
  };
}
