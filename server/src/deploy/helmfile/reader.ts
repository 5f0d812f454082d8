// Finds and reads the files that a helmfile names, for one environment.
import path from 'node:path';
import { isTemplateName, relativePath } from '../../project/files/paths';
import { mergedData } from '../../yaml/data';
import { readDocuments } from '../../yaml/document';
import type { Data, DataMap } from '../../yaml/node';
import type { Span } from '../../yaml/span';
import { placeOf, topsOf, type Written, writtenIn } from '../listed/written';
import { entriesMatching } from '../listing';
import { NotRendered } from '../not-rendered';
import { DOES_NOT_EXIST } from '../path-guard';
import { fill, type FillContext, type Filled, type GoTemplate, templateIn } from './fill';
import { FilledMap } from './filled-map';

/** A map of an environment's values. `data` has marks for what is encrypted. */
export interface ValuesLayer {
  readonly written: Written;
  readonly data: Data;
}

/** What a template sees. */
export interface TemplateScope {
  readonly environment: string;
  /** The strongest last. */
  readonly layers: readonly ValuesLayer[];
  /** Further fields, such as `Release`. */
  readonly fields?: DataMap;
}

export function valuesOf({ layers }: Pick<TemplateScope, 'layers'>): Data {
  return layers.reduce<Data>((merged, { data }) => mergedData(merged, data), {});
}

export class Reader {
  /** All that it has read as YAML. */
  readonly files: string[];
  /** Why what it has read may not be what Helmfile reads. */
  readonly doubts: NotRendered[];
  /** The files of the environment's secrets that are not in the project. They may have any value that a template misses. */
  readonly unseenSecrets: Map<string, NotRendered>;

  constructor(
    readonly context: FillContext,
    before?: Reader,
  ) {
    this.files = [...(before?.files ?? [])];
    this.doubts = [...(before?.doubts ?? [])];
    this.unseenSecrets = new Map(before?.unseenSecrets);
  }

  /** The files that a name or a pattern matches. Throws `NotRendered` for none, unless `mayLack`. */
  find(name: string, namedBy: Written, folder: string, mayLack = false): string[] {
    const { sources, unknowns } = this.context;
    const found = sources.guard.resolve(folder, unknowns.known(name));
    if (found.kind !== 'refused') return [found.path];
    const isMissing = found.reason === DOES_NOT_EXIST;
    const pattern = relativePath(sources.root, path.join(folder, name));
    const matches = isMissing ? entriesMatching(pattern, sources).map((entry) => entry.path) : [];
    if (matches.length > 0 || (isMissing && mayLack)) return matches.sort();
    const cure = isMissing ? 'Correct its path.' : 'Copy it into the project.';
    throw new NotRendered(`it names ${name}, which ${found.reason}`, placeOf(namedBy), cure);
  }

  /** The documents of a file of values or patches. */
  async read(file: string, scope: TemplateScope): Promise<Written[]> {
    if (isTemplateName(file)) return this.readTemplate(file, path.dirname(file), scope);
    this.files.push(file);
    return writtenIn(file, this.context.sources);
  }

  /** `part` is the stretch of the file that is meant, if not all. */
  async readTemplate(file: string, folder: string, scope: TemplateScope, part?: Span): Promise<Written[]> {
    const { sources } = this.context;
    this.files.push(file);
    const template = templateIn(file, folder, sources, part);
    const filled = await this.fill(template, scope);
    const map = new FilledMap(
      file,
      filled,
      template.text,
      scope.layers.map(({ written }) => written),
    );
    return topsOf(readDocuments(filled.text), filled.text, map, sources);
  }

  /** A string that Helmfile takes as a template in any file, such as a release's name. */
  async fillString(text: string, written: Written, folder: string, scope: TemplateScope): Promise<string> {
    if (!text.includes('{{')) return text;
    const template = { text, span: { start: 0, end: text.length }, folder, placeOf: () => placeOf(written) };
    return (await this.fill(template, scope)).text;
  }

  private async fill(template: GoTemplate, scope: TemplateScope): Promise<Filled> {
    const filled = await fill(template, dataOf(scope), this.context);
    this.doubts.push(...filled.doubts, ...(filled.missesValues ? this.unseenSecrets.values() : []));
    return filled;
  }
}

function dataOf(scope: TemplateScope): DataMap {
  const values = valuesOf(scope);
  const environment = { Name: scope.environment, Values: values, KubeContext: '' };
  return { Environment: environment, Namespace: '', Values: values, StateValues: values, ...scope.fields };
}
