// A source of an Application that is a chart.
import path from 'node:path';
import { relativePath } from '../../project/files/paths';
import type { ReleasePlan } from '../helm/release';
import { ReleaseValues, releaseWith } from '../helm/settings';
import { entriesMatching } from '../listing';
import { blaming, NotRendered, valuesAtAddress } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import { type PlanContext, textAt, textsAt } from '../references';
import { rootOfRepository } from '../repositories';
import type { Renderable } from '../target';
import { expanderFor } from './build-environment';
import { repositoryAt } from './repository';

/** What a source needs to know of its application. */
export interface ApplicationInfo {
  readonly name: string;
  /** Its destination. */
  readonly namespace?: string;
  readonly sources: readonly Origin[];
}

/** `root` is the top folder of the repository that has the chart. */
export async function planHelmSource(
  chart: ReleasePlan['chart'],
  source: Origin,
  application: ApplicationInfo,
  context: PlanContext,
  root = context.sources.root,
): Promise<Renderable> {
  const { sources, keepsNulls } = context;
  const helm = below(source, 'helm');
  const values = new ReleaseValues(sources);
  const mayLack = helm.value.get('ignoreMissingValueFiles').boolean === true;
  const expand = expanderFor(source, application);
  const filesNamed = (name: string, entry: Origin): Promise<string[]> =>
    blaming(entry, () => valueFilesNamed(name, chart, root, application, context));
  // The name of another source is no variable.
  const expandPath = (name: string): string => {
    const prefix = application.sources
      .map(({ value }) => `$${textAt(value, 'ref')}/`)
      .find((one) => name.startsWith(one));
    return (prefix ?? '') + expand(name.slice(prefix?.length));
  };
  const listed = itemsBelow(helm, 'valueFiles').filter(({ value }) => textAt(value) !== undefined);
  const found = await Promise.all(
    listed.map(async (entry) => {
      const name = expandPath(textAt(entry.value) ?? '');
      return { entry, name, files: await filesNamed(name, entry) };
    }),
  );
  // A file that is named outright keeps its own position, whatever patterns also match it.
  const namedOutright = new Set(found.flatMap(({ name, files }) => (isGlob(name) ? [] : files)));
  for (const { entry, name, files } of found) {
    if (files.length === 0 && !mayLack)
      throw new NotRendered(`its values file ${name} does not exist`, undefined, 'Correct its valueFiles.').about(
        entry,
      );
    const isLeftOut = (file: string): boolean =>
      values.values.includes(file) || (isGlob(name) && namedOutright.has(file));
    for (const file of files.filter((one) => !isLeftOut(one))) values.addFile(file);
  }

  const hasText = helm.value.get('valuesObject').isUnset && textAt(helm.value, 'values') !== undefined;
  if (hasText) values.addText(below(helm, 'values'));
  else values.addData(below(helm, 'valuesObject'), keepsNulls);
  for (const parameter of itemsBelow(helm, 'parameters')) {
    values.addSetting({
      key: textAt(parameter.value, 'name') ?? '',
      text: withCommasEscaped(expand(textAt(parameter.value, 'value') ?? '')),
      isString: parameter.value.get('forceString').boolean === true,
      origin: below(parameter, 'value'),
    });
  }
  for (const parameter of itemsBelow(helm, 'fileParameters')) {
    const name = expandPath(textAt(parameter.value, 'path') ?? '');
    const [file] = isGlob(name) ? [] : await filesNamed(name, parameter);
    if (!file)
      throw new NotRendered(`its file ${name} does not exist`, undefined, 'Correct its fileParameters.').about(
        below(parameter, 'path'),
      );
    values.addFileSetting(textAt(parameter.value, 'name') ?? '', file, below(parameter, 'path'));
  }

  const apiVersions = textsAt(helm.value, 'apiVersions');
  const plan = {
    chart,
    name: textAt(helm.value, 'releaseName') ?? application.name,
    namespace: textAt(helm.value, 'namespace') ?? application.namespace,
    kubeVersion: textAt(helm.value, 'kubeVersion'),
    apiVersions,
    isBlindToCluster: apiVersions.length > 0,
    skipTests: helm.value.get('skipTests').boolean === true,
    mayLackValues: mayLack,
  };
  return releaseWith(plan, values, sources);
}

/**
 * The files that one entry of `valueFiles` names, which may be none. One in a chart that must be fetched is
 * named from the chart's folder.
 */
function valueFilesNamed(
  name: string,
  chart: ReleasePlan['chart'],
  chartRoot: string,
  application: ApplicationInfo,
  context: PlanContext,
): string[] {
  if (name.includes('://')) throw valuesAtAddress(name);
  const [, reference, rest = name] = /^\$([^/]+)\/(.*)/.exec(name) ?? [];
  let fromRoot = rest;
  let root = chartRoot;
  if (reference !== undefined) {
    const lender = application.sources.find(({ value }) => textAt(value, 'ref') === reference);
    if (!lender) throw new NotRendered(`no source has the ref ${reference}`, undefined, 'Correct its valueFiles.');
    const repository = repositoryAt(textAt(lender.value, 'repoURL'), textAt(lender.value, 'targetRevision'));
    root = rootOfRepository(repository, rest, context);
  } else if (typeof chart !== 'string') {
    return [path.posix.join('.', name)];
  } else if (!name.startsWith('/')) {
    fromRoot = path.posix.join(relativePath(root, chart), name);
  }
  const entries = entriesMatching(fromRoot.replace(/^\/+/, ''), context.sources, root);
  return entries.filter(({ isFolder }) => !isFolder).map((entry) => entry.path);
}

function isGlob(name: string): boolean {
  return /[*?[]/.test(name);
}

/** A list in braces keeps its commas. */
function withCommasEscaped(text: string): string {
  return /^\{.*\}$/s.test(text) ? text : text.replace(/(?<!\\),/g, '\\,');
}
