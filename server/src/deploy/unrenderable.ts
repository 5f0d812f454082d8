// What Podmit sees to make pods, and cannot render.
import path from 'node:path';
import { TERRAFORM_RESOURCE } from '../project/tool-files';
import { NotRendered } from './not-rendered';
import { plainFile } from './plain';
import type { Sources } from './sources';
import type { Target } from './target';

const IGNORE_IT = 'Then put "# podmit-ignore: not-rendered" above this line.';
const RELEASE_CURE = `List its chart and values files under helm in .podmit.yaml, or pipe "helm template" to "podmit check -". ${IGNORE_IT}`;
const WORKLOAD_CURE = `Pipe what "kubectl get -o yaml" prints for it to "podmit check -". ${IGNORE_IT}`;
const JSONNET_CURE =
  'Pipe the manifests that it makes to "podmit check -". Then list this file under exclude in .podmit.yaml.';

/** One target for each resource of the file that makes pods. */
export function terraformTargets(file: string, sources: Sources): Target[] {
  const resourcesIn = (now: Sources): RegExpExecArray[] => [...(now.text(file) ?? '').matchAll(TERRAFORM_RESOURCE)];
  return resourcesIn(sources).map((known, ordinal) => {
    const isRelease = known[1] === 'helm_release';
    const reasonIn = (now: Sources): NotRendered => {
      const { 0: line, 1: type, 2: name, index: start } = resourcesIn(now)[ordinal] ?? known;
      const place = { file, span: { start, end: start + line.length } };
      return new NotRendered(
        `Podmit cannot evaluate Terraform's ${type}.${name}`,
        place,
        isRelease ? RELEASE_CURE : WORKLOAD_CURE,
      );
    };
    return {
      ...unrenderable(file, reasonIn),
      id: `terraform ${file} ${ordinal}`,
      noun: isRelease ? 'release' : 'file',
    };
  });
}

/** Nothing for a library that jsonnet-bundler has installed. */
export function jsonnetTargets(file: string, sources: Sources): Target[] {
  if (path.relative(sources.root, file).split(path.sep).includes('vendor')) return [];
  const reason = new NotRendered('Podmit cannot evaluate Jsonnet', undefined, JSONNET_CURE);
  return [{ ...unrenderable(file, () => reason), id: `jsonnet ${file}`, noun: 'application' }];
}

function unrenderable(file: string, reasonIn: (sources: Sources) => NotRendered): Target {
  return {
    ...plainFile(file),
    via: { folder: file, valuesFiles: [] },
    render: ({ sources }) => Promise.reject(reasonIn(sources)),
  };
}
