// Resources that Argo CD puts together from several places, such as a template and the files that fill it in.
import { type Resource, resourcesOf } from '../../kubernetes/resource';
import { groupBy } from '../../util/collections';
import { readDocuments } from '../../yaml/document';
import type { Change } from '../../yaml/edit';
import type { Data } from '../../yaml/node';
import type { Path } from '../../yaml/value';
import { renderingOfFile } from '../derived';
import type { DerivedFile } from '../derived-map';
import { NotRendered } from '../not-rendered';
import type { Origin } from '../origin';
import { type Field, type SourceMap, sourceMapOfParts } from '../source-map';
import type { RenderContext, Rendering } from '../target';

/** Where a value is written. */
export interface Provenance extends Origin {
  /** What is written there only goes into the value, so a change to the value cannot be made there. */
  readonly isIndirect?: boolean;
}

export interface Assembly {
  readonly data: Data;
  /** One value of each resource or file that went into it. */
  readonly inputs: readonly Origin[];
  readonly provenanceOf: (at: Path) => Provenance;
}

type AssemblyContext = Pick<RenderContext, 'sources'>;

/** A rendering with one document for each assembly. `file` is a made-up path for it. */
export async function renderAssemblies(
  file: string,
  assemblies: readonly Assembly[],
  context: AssemblyContext,
): Promise<Rendering> {
  const text = assemblies.map(({ data }) => `---\n${JSON.stringify(data)}\n`).join('');
  const inputs = anyOf(assemblies.flatMap((assembly) => assembly.inputs));
  const byLine = new Map<number, Assembly>();
  let end = 0;
  for (const assembly of assemblies) {
    end = text.indexOf('\n', end + '---\n'.length) + 1;
    byLine.set(end, assembly);
  }
  const assemblyOf = ({ start }: { readonly start: number }): Assembly | undefined =>
    byLine.get(text.indexOf('\n', text.indexOf('{', start)) + 1);

  const derived: DerivedFile = {
    file,
    text,
    rendering: inputs,
    form: 'data',
    fieldOf: (at, document) => assemblyOf(document)?.provenanceOf(at),
    respell,
  };
  const rendering = await renderingOfFile(derived, context);
  return {
    ...rendering,
    async trace(fields) {
      const [map, ofInputs] = await Promise.all([rendering.trace(fields), inputs.trace([])]);
      const filesBehind = ({ document }: Resource): string[] =>
        assemblyOf(document)?.inputs.flatMap(({ resource }) => ofInputs.filesBehind(resource)) ?? [];
      return { ...sourceMapOfParts((field) => ({ map, field })), filesBehind };
    },
  };
}

/** The top of a single assembled resource. */
export async function assemble(file: string, assembly: Assembly, context: AssemblyContext): Promise<Origin> {
  const rendering = await renderAssemblies(file, [assembly], context);
  const [resource] = readDocuments(rendering.text).flatMap(resourcesOf);
  if (!resource) throw new NotRendered('it is no resource');
  return { rendering, resource, value: resource.value };
}

/** A parameter becomes text in a template. Where it is written as a boolean, it must stay one, since "false" is true. */
function respell(change: Change, { value, isIndirect }: Field & Partial<Provenance>): Change | undefined {
  if (isIndirect) return undefined;
  if (change.op === 'set' && value.boolean !== undefined && (change.value === 'true' || change.value === 'false'))
    return { op: 'set', path: value.path, value: change.value === 'true' };
  return { ...change, path: value.path };
}

/** Stands for the renderings of all these origins, and asks about each field the one that has its resource. */
function anyOf(origins: readonly Origin[]): Rendering {
  const holders = new Map(origins.map(({ resource, rendering }) => [resource, rendering]));
  return {
    text: '',
    resourceId: (resource) => holders.get(resource)?.resourceId(resource) ?? '',
    async trace(fields) {
      const asked = groupBy(fields, ({ resource }) => holders.get(resource));
      const traced = Array.from(
        new Set(holders.values()),
        async (holder) => [holder, await holder.trace(asked.get(holder) ?? [])] as const,
      );
      const maps = new Map<Rendering | undefined, SourceMap>(await Promise.all(traced));
      return sourceMapOfParts((field) => ({ map: maps.get(holders.get(field.resource)) as SourceMap, field }));
    },
  };
}
