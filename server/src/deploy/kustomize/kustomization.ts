// Reads one kustomization: the steps that it takes, and every file that Kustomize would open for it.
import path from 'node:path';
import { readDocuments, type Document } from '../../yaml/document';
import type { Value } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import type { Sources } from '../sources';
import { field, fields, isInline, KNOWN_FIELDS, listed } from './fields';

export interface Kustomization {
  readonly file: string;
  readonly component: boolean;
  /** In Kustomize's order. */
  readonly steps: readonly Step[];
  /** Files that Kustomize takes as instructions: this one, and configurations of its built-in transformers. */
  readonly instructions: readonly string[];
  /** Files that it only reads, such as a generator's. */
  readonly data: readonly string[];
  readonly refusal?: NotRendered;
}

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const BUILT_IN =
  /^(?:(?:ConfigMap|Secret|IAMPolicy)Generator|(?:Annotations|Hash|ImageTag|Label|Namespace|Patch(?:Json6902|StrategicMerge)?|Prefix|PrefixSuffix|Replacement|ReplicaCount|Suffix|ValueAdd)Transformer)$/;

export function readKustomization(file: string, sources: Sources): Kustomization {
  return new KustomizationReader(file, sources).read();
}

/** A value that names something, and where it is written. */
interface Mention {
  readonly file: string;
  readonly document: Document;
  readonly value: Value;
}

class KustomizationReader {
  private readonly steps: Step[] = [];
  private readonly instructions: string[] = [];
  private readonly data: string[] = [];
  /** The kustomizations that were vetted as lists of transformers. Being vetted as something else does not count. */
  private readonly lists = new Set<string>();
  private refusal?: NotRendered;

  constructor(
    private readonly file: string,
    private readonly sources: Sources,
  ) {}

  read(): Kustomization {
    const { file, steps, instructions, data } = this;
    const top = this.instruction(file, this.sources.document(file));
    const each = (...names: string[]): Mention[] => names.flatMap((name) => itemsOf(top, name));

    for (const [key, value] of top.value.entries) {
      if (!KNOWN_FIELDS.has(key.toLowerCase())) this.refuse({ ...top, value }, `has the unknown field ${key}`);
    }
    for (const chart of each('helmCharts', 'helmChartInflationGenerator')) {
      this.refuse(chart, 'inflates a Helm chart, which Kustomize may download');
    }
    for (const resource of each('resources', 'bases')) this.include(resource, 'base');
    for (const generator of each('configMapGenerator', 'secretGenerator')) this.generator(generator);
    for (const generator of each('generators')) this.plugin(generator);
    for (const component of each('components')) this.include(component, 'component');
    for (const patch of each('patchesStrategicMerge')) this.bareMergePatch(patch);
    for (const patch of each('patches')) this.patch(patch);
    this.namespace(field(top.value, 'namespace'));
    for (const patch of each('patchesJson6902')) this.patch(patch);
    for (const image of each('images', 'imageTags')) this.image(image);
    this.replacements(top);
    for (const transformer of each('transformers', 'validators')) this.plugin(transformer);
    for (const name of [...each('crds', 'configurations'), ...at(top, 'openapi').flatMap((api) => at(api, 'path'))]) {
      this.dataFile(name);
    }
    const component = field(top.value, 'kind').string === 'Component';
    return { file, component, steps, instructions, data, refusal: this.refusal };
  }

  private instruction(file: string, document: Document): Mention {
    const mention = { file, document, value: document.root };
    if (!this.instructions.includes(file)) this.instructions.push(file);
    if (document.problem) this.refuse(mention, `is not valid YAML: ${document.problem.message}`, document.problem);
    else if (document.root.toData() === undefined) this.refuse(mention, 'is templated or too large');
    return mention;
  }

  private include(mention: Mention, type: 'base' | 'component'): void {
    const found = this.resolve(mention);
    if (found?.kind === 'file') this.steps.push({ type: 'resources', file: found.path });
    const file = found?.kind === 'folder' ? this.kustomizationIn(found.path, mention) : undefined;
    if (file) this.steps.push({ type, file });
  }

  private kustomizationIn(folder: string, mention: Mention): string | undefined {
    const files = FILE_NAMES.map((name) => path.join(folder, name));
    const [file, another] = files.filter((candidate) => this.sources.guard.inspect(candidate).kind === 'file');
    if (file && !another) return file;
    return this.refuse(
      mention,
      `names ${mention.value.string}, which has ${file ? 'more than one' : 'no'} kustomization`,
    );
  }

  private generator(config: Mention): void {
    for (const name of [...itemsOf(config, 'envs'), ...at(config, 'env')]) this.dataFile(name);
    for (const source of itemsOf(config, 'files')) this.dataFile(source, source.value.string?.replace(/^[^=]*=/, ''));
  }

  /** Either a file's name or the patch itself. */
  private bareMergePatch(mention: Mention): void {
    if (isInline(mention.value)) this.inlinePatch(mention);
    else this.patchFile(mention);
  }

  private patch(entry: Mention): void {
    const kind = field(field(entry.value, 'target'), 'kind').string;
    for (const name of at(entry, 'path')) this.patchFile(name, kind);
    for (const text of at(entry, 'patch', 'jsonOp')) this.inlinePatch(text, kind);
  }

  private patchFile(name: Mention, kind?: string): void {
    const file = this.resolveFile(name);
    if (file) this.steps.push({ type: 'patch', file, kind });
  }

  private inlinePatch({ file, document, value }: Mention, kind?: string): void {
    this.steps.push({ type: 'patch', file, inline: { document, value }, kind });
  }

  private namespace({ string: name }: Value): void {
    if (name) this.steps.push({ type: 'namespace', name });
  }

  private image({ file, document, value }: Mention): void {
    this.steps.push({ type: 'image', file, document, entry: value });
  }

  private replacements(config: Mention): void {
    const replacements = itemsOf(config, 'replacements');
    if (replacements.length > 0) this.steps.push({ type: 'opaque' });
    for (const name of replacements.flatMap((replacement) => at(replacement, 'path'))) this.dataFile(name);
  }

  /** Only Kustomize's own transformers and generators run, and only from files that nothing can patch first. */
  private plugin(mention: Mention, folder?: string): void {
    if (!folder && isInline(mention.value)) return this.inlinePlugin(mention);
    const found = this.resolve(mention, mention.value.string, folder);
    if (found?.kind === 'file') {
      for (const document of this.sources.documents(found.path)) this.builtIn(this.instruction(found.path, document));
    }
    const file = found?.kind === 'folder' ? this.kustomizationIn(found.path, mention) : undefined;
    if (!file || this.lists.has(file)) return;
    this.lists.add(file);
    const list = this.instruction(file, this.sources.document(file));
    if (list.value.keys.some((key) => !['apiVersion', 'kind', 'resources'].includes(key))) {
      return this.refuse(mention, `builds its transformers with ${mention.value.string}, which hides what they read`);
    }
    for (const resource of itemsOf(list, 'resources')) this.plugin(resource, path.dirname(file));
  }

  /** It is vetted like a file, but its spans are in the string, so nothing may point into it. */
  private inlinePlugin(mention: Mention): void {
    const stepsBefore = this.steps.length;
    const refusalBefore = this.refusal;
    const documents = readDocuments(mention.value.string ?? '').filter(({ root }) => !root.isUnset);
    for (const document of documents) this.builtIn({ file: mention.file, document, value: document.root });
    for (const step of this.steps.splice(stepsBefore)) {
      if (step.type === 'patch' && !step.inline) this.data.push(step.file);
      this.steps.push(step.type === 'namespace' ? step : { type: 'opaque' });
    }
    if (this.refusal && !refusalBefore) {
      this.refusal = new NotRendered(this.refusal.message, { file: mention.file, span: mention.value.focus });
    }
  }

  private builtIn(config: Mention): void {
    const apiVersion = config.value.get('apiVersion').string;
    const kind = config.value.get('kind').string ?? '';
    if (apiVersion !== 'builtin' || !BUILT_IN.test(kind)) return this.refuse(config, `needs the plugin ${kind}`);
    this.generator(config);
    this.patch(config);
    for (const patch of itemsOf(config, 'paths')) this.bareMergePatch(patch);
    for (const patches of at(config, 'patches')) this.inlinePatch(patches);
    for (const image of at(config, 'imageTag')) this.image(image);
    if (kind === 'NamespaceTransformer') this.namespace(config.value.get('metadata', 'namespace'));
    this.replacements(config);
    for (const name of at(config, 'targetFilePath')) this.dataFile(name);
  }

  private dataFile(mention: Mention, name?: string): void {
    const file = this.resolveFile(mention, name);
    if (file) this.data.push(file);
  }

  private resolveFile(mention: Mention, name?: string): string | undefined {
    const found = this.resolve(mention, name);
    return found?.kind === 'folder'
      ? this.refuse(mention, `names ${mention.value.string}, which is a folder`)
      : found?.path;
  }

  private resolve(
    mention: Mention,
    name = mention.value.string,
    folder = path.dirname(this.file),
  ): { kind: 'file' | 'folder'; path: string } | undefined {
    if (!name)
      return mention.value.isUnset || name === '' ? undefined : this.refuse(mention, 'has a path that is no string');
    const found = this.sources.guard.resolve(folder, name);
    return found.kind === 'refused' ? this.refuse(mention, `names ${name}, which ${found.reason}`) : found;
  }

  /** Reading goes on, so that the other files are still known to be part of the target. */
  private refuse({ file, value }: Mention, reason: string, span = value.focus): undefined {
    this.refusal ??= new NotRendered(`${this.sources.guard.name(file)} ${reason}`, { file, span });
    this.steps.push({ type: 'opaque' });
    return undefined;
  }
}

function at(mention: Mention, ...names: string[]): Mention[] {
  return names.flatMap((name) => fields(mention.value, name)).map((value) => ({ ...mention, value }));
}

function itemsOf(mention: Mention, name: string): Mention[] {
  return listed(mention.value, name).map((value) => ({ ...mention, value }));
}

export interface PatchStep {
  readonly type: 'patch';
  /** The file that holds the patch's text. */
  readonly file: string;
  /** The string that holds it, if that file is not the patch itself. */
  readonly inline?: { readonly document: Document; readonly value: Value };
  /** The kind that its `target` selects. */
  readonly kind?: string;
}

export interface ImageStep {
  readonly type: 'image';
  readonly file: string;
  readonly document: Document;
  readonly entry: Value;
}

/** What is done to the resources gathered so far. An `opaque` step may do anything. */
export type Transform =
  PatchStep | ImageStep | { readonly type: 'namespace'; readonly name: string } | { readonly type: 'opaque' };

export type Step =
  | Transform
  | { readonly type: 'resources'; readonly file: string }
  | { readonly type: 'base' | 'component'; readonly file: string };
