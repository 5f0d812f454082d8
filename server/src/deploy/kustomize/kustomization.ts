// Reads one kustomization: the steps that it takes, and every file that Kustomize would open for it.
import path from 'node:path';
import { isDefined } from '../../util/collections';
import { readDocuments, type Document } from '../../yaml/document';
import type { Value } from '../../yaml/value';
import { COPY_CURE, NotRendered, PIPE_CURE } from '../not-rendered';
import { baseInRepository } from '../repositories';
import type { Sources } from '../sources';
import { isFileAddress, type RemoteBase, remoteBaseAt } from './addresses';
import { chartField, field, fields, isChartGenerator, isInline, KNOWN_FIELDS, listed } from './fields';
import type { ChartEntry, Generated, Kustomization, Mention, RemoteMention, Step } from './model';

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const BUILT_IN =
  /^(?:(?:ConfigMap|Secret|IAMPolicy)Generator|(?:Annotations|Hash|ImageTag|Label|Namespace|Patch(?:Json6902|StrategicMerge)?|Prefix|PrefixSuffix|Replacement|ReplicaCount|Suffix|ValueAdd)Transformer)$/;

/** `additions` is a file with further fields for it. Its lists follow the kustomization's own, and the rest overrides. */
export function readKustomization(file: string, sources: Sources, additions?: string): Kustomization {
  return new KustomizationReader(file, sources).read(additions);
}

class KustomizationReader {
  private readonly steps: Step[] = [];
  private readonly instructions: string[] = [];
  private readonly data: string[] = [];
  private readonly generators: Generated[] = [];
  private readonly charts: ChartEntry[] = [];
  private readonly remotes: RemoteMention[] = [];
  private readonly remoteBases: RemoteMention[] = [];
  /** The kustomizations that were vetted as lists of transformers. Being vetted as something else does not count. */
  private readonly lists = new Set<string>();
  private refusal?: NotRendered;

  constructor(
    private readonly file: string,
    private readonly sources: Sources,
  ) {}

  read(additionsFile?: string): Kustomization {
    const { file, steps, instructions, data, generators, charts, remotes, remoteBases } = this;
    const top = this.instruction(file, this.sources.document(file));
    const additions = additionsFile === undefined ? undefined : this.sources.document(additionsFile);
    const added =
      additionsFile && additions ? [{ file: additionsFile, document: additions, value: additions.root }] : [];
    const each = (...names: string[]): Mention[] =>
      names.flatMap((name) => [top, ...added].flatMap((one) => itemsOf(one, name)));

    for (const [key, value] of top.value.entries) {
      if (!KNOWN_FIELDS.has(key.toLowerCase())) this.refuse({ ...top, value }, `has the unknown field ${key}`);
    }
    for (const resource of each('resources', 'bases')) this.include(resource, 'base');
    for (const generator of each('configMapGenerator')) this.generator(generator, 'ConfigMap');
    for (const generator of each('secretGenerator')) this.generator(generator, 'Secret');
    for (const chart of each('helmCharts', 'helmChartInflationGenerator'))
      this.chart(
        chart,
        field(chart.value, 'chartHome').string ?? field(field(top.value, 'helmGlobals'), 'chartHome').string,
      );

    for (const generator of each('generators')) this.plugin(generator);
    for (const component of each('components')) this.include(component, 'component');
    for (const patch of each('patchesStrategicMerge')) this.bareMergePatch(patch);
    for (const patch of each('patches')) this.patch(patch);
    this.namespace(
      additions?.root.get('namespace').isSet ? additions.root.get('namespace') : field(top.value, 'namespace'),
    );
    for (const patch of each('patchesJson6902')) this.patch(patch);
    for (const image of each('images', 'imageTags')) this.image(image);
    this.replacements(top);
    for (const transformer of each('transformers', 'validators')) this.plugin(transformer);
    for (const name of [...each('crds', 'configurations'), ...at(top, 'openapi').flatMap((api) => at(api, 'path'))]) {
      this.dataFile(name);
    }
    const component = field(top.value, 'kind').string === 'Component';
    return {
      file,
      component,
      steps,
      instructions,
      data,
      generators,
      charts,
      remotes,
      remoteBases,
      additions,
      refusal: this.refusal,
    };
  }

  private instruction(file: string, document: Document): Mention {
    const mention = { file, document, value: document.root };
    if (!this.instructions.includes(file)) this.instructions.push(file);
    if (document.problem && !document.problem.isValidYaml)
      this.refuse(mention, `is not valid YAML: ${document.problem.message}`, undefined, document.problem);
    else if (document.root.toData() === undefined) this.refuse(mention, 'is templated or too large');
    return mention;
  }

  private include(mention: Mention, type: 'base' | 'component'): void {
    const base = this.isReplaceable(mention) ? remoteBaseAt(mention.value.string ?? '') : undefined;
    if (base) return this.remoteBase(mention, base, type);
    const found = this.resolve(mention);
    if (found?.kind === 'file') this.steps.push({ type: 'resources', file: found.path });
    const file = found?.kind === 'folder' ? this.kustomizationIn(found.path, mention) : undefined;
    if (file) this.steps.push({ type, file });
  }

  private remoteBase(mention: Mention, { repository, folder }: RemoteBase, type: 'base' | 'component'): void {
    const namedAt = { file: mention.file, span: mention.value.focus };
    try {
      const local = baseInRepository(repository, folder, { sources: this.sources, definedAt: namedAt });
      this.remoteBases.push({ ...mention, url: mention.value.string ?? '', local });
      const file = this.kustomizationIn(local, mention);
      if (file) this.steps.push({ type, file, namedAt });
    } catch (error) {
      if (!(error instanceof NotRendered)) throw error;
      this.stop(error.at(namedAt));
    }
  }

  private kustomizationIn(folder: string, mention: Mention): string | undefined {
    const files = KUSTOMIZATION_NAMES.map((name) => path.join(folder, name));
    const [file, another] = files.filter((candidate) => this.sources.guard.inspect(candidate).kind === 'file');
    if (file && !another) return file;
    return this.refuse(
      mention,
      `names ${mention.value.string}, which has ${file ? 'more than one' : 'no'} kustomization`,
    );
  }

  private generator(entry: Mention, kind?: Generated['kind']): void {
    const envFiles = [...itemsOf(entry, 'envs'), ...at(entry, 'env')].map((name) => ({
      key: undefined,
      file: this.dataFile(name),
    }));
    const wholeFiles = itemsOf(entry, 'files').map((source) => {
      const [, key, name] = /^(?:([^=]*)=)?(.*)$/s.exec(source.value.string ?? '') ?? [];
      const file = this.dataFile(source, source.value.string && name);
      return { key: key ?? path.basename(name ?? ''), file };
    });
    const files = [...envFiles, ...wholeFiles].flatMap(({ key, file }) => (file ? { key, file } : []));
    if (kind) this.generators.push({ kind, name: field(entry.value, 'name').string ?? '', entry, files });
  }

  /** Kustomize looks for the chart in its `chartHome` before it downloads anything. */
  private chart(entry: Mention, home = 'charts'): void {
    const [name = '', version] = ['name', 'version'].map((key) => chartField(entry.value, key).scalar?.toString());
    const isRemote = chartField(entry.value, 'repo').isSet;
    const place = isRemote && version ? `${home}/${name}-${version}/${name}` : `${home}/${name}`;
    const found = this.sources.guard.resolve(path.dirname(this.file), place);
    if (found.kind === 'refused' && !isRemote)
      return this.refuse(entry, `names the chart ${place}, which ${found.reason}`);
    const names = [...at(entry, 'valuesFile', 'values'), ...itemsOf(entry, 'additionalValuesFiles')];
    const valuesFiles = names.map((one) => this.resolveFile(one)).filter(isDefined);
    const output = path.join(path.dirname(this.file), `podmit-chart-${this.charts.length}.yaml`);
    this.charts.push({ ...entry, output, valuesFiles, folder: found.kind === 'folder' ? found.path : undefined });
    this.steps.push({ type: 'resources', file: output });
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
    if (isFileAddress(mention.value.string ?? ''))
      return this.refuse(
        mention,
        `takes a transformer from ${mention.value.string}, and Podmit fetches none`,
        COPY_CURE,
      );
    const found = this.resolve(mention, mention.value.string, folder);
    if (found?.kind === 'file') {
      for (const document of this.sources.documents(found.path)) {
        const config = this.instruction(found.path, document);
        if (isChartGenerator(config.value)) this.chart(config, field(config.value, 'chartHome').string);
        else this.builtIn(config);
      }
    }
    const file = found?.kind === 'folder' ? this.kustomizationIn(found.path, mention) : undefined;
    if (!file || this.lists.has(file)) return;
    this.lists.add(file);
    const list = this.instruction(file, this.sources.document(file));
    if (list.value.keys.some((key) => !['apiVersion', 'kind', 'resources'].includes(key))) {
      return this.refuse(
        mention,
        `builds its transformers with ${mention.value.string}, which hides what they read`,
        PIPE_CURE,
      );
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
      this.refusal = this.refusal.at({ file: mention.file, span: mention.value.focus });
    }
  }

  private builtIn(config: Mention): void {
    const apiVersion = config.value.get('apiVersion').string;
    const kind = config.value.get('kind').string ?? '';
    if (isChartGenerator(config.value)) return this.refuse(config, `has its ${kind} inline`, 'Move it to helmCharts.');
    if (apiVersion !== 'builtin' || !BUILT_IN.test(kind))
      return this.refuse(config, `needs the plugin ${kind}`, PIPE_CURE);
    this.generator(config);
    this.patch(config);
    for (const patch of itemsOf(config, 'paths')) this.bareMergePatch(patch);
    for (const patches of at(config, 'patches')) this.inlinePatch(patches);
    for (const image of at(config, 'imageTag')) this.image(image);
    if (kind === 'NamespaceTransformer') this.namespace(config.value.get('metadata', 'namespace'));
    this.replacements(config);
    for (const name of at(config, 'targetFilePath')) this.dataFile(name);
  }

  private dataFile(mention: Mention, name?: string): string | undefined {
    const file = this.resolveFile(mention, name);
    if (file) this.data.push(file);
    return file;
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
    const isDerived = /^(?:\.\/)?[\w.-]+$/.test(name) && this.sources.mountOf(path.join(folder, name));
    if (isDerived) return { kind: 'file', path: path.join(folder, name) };
    if (this.isReplaceable(mention) && isFileAddress(name)) return { kind: 'file', path: this.remote(mention, name) };
    const found = this.sources.guard.resolve(folder, name);
    return found.kind === 'refused' ? this.refuse(mention, `names ${name}, which ${found.reason}`, found.cure) : found;
  }

  /** An address is replaced in the copy, which works only for one in the kustomization's own lists. */
  private isReplaceable({ file, document }: Mention): boolean {
    return file === this.file && document === this.sources.document(this.file);
  }

  private remote(mention: Mention, url: string): string {
    const folder = path.join(path.dirname(this.file), `podmit-remote-${this.remotes.length}`);
    const local = path.join(folder, /[\w-][\w.-]*$/.exec(new URL(url).pathname)?.[0] ?? 'file');
    this.remotes.push({ ...mention, url, local });
    return local;
  }

  private refuse({ file, value }: Mention, reason: string, cure = 'Correct it.', span = value.focus): undefined {
    return this.stop(new NotRendered(`${this.sources.guard.name(file)} ${reason}`, { file, span }, cure));
  }

  /** Reading goes on, so that the other files are still known to be part of the target, and all is fetched at once. */
  private stop(reason: NotRendered): undefined {
    this.refusal ??= reason;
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
