// Recognises the files of the tools that deploy from outside the cluster.
import path from 'node:path';
import { chartBeside, isManifestName, isTemplateName, isTerraform } from './files/paths';

export type DeployTool = 'helmfile' | 'skaffold' | 'terraform' | 'jsonnet';

/** The first line of a Terraform resource that makes pods. Its groups are the type and the name. */
export const TERRAFORM_RESOURCE =
  /(?<=^[ \t]*)resource[ \t]+"?(helm_release|kubernetes_(?:pod|deployment|daemon_?set|stateful_set|job|cron_job|replication_controller)(?:_v1)?)"?[ \t]+"?([\w-]+)"?/gm;

const HELMFILE_PATH = /(?:^|[/\\])(?:helmfile\.d[/\\][^/\\]+|helmfile(?:[.-][^/\\]*)?)$/;
const HELMFILE_KEYS =
  /^(?:releases|helmfiles|bases|repositories|environments|templates|values|hooks|namespace|chart|commonLabels|defaultInherit|apiVersions|kubeVersion|kubeContext|lockFilePath|helm[A-Z]\w+|kustomizeBinary|missingFileHandler\w*)$/;
const LISTING_KEY = /^(?:releases|helmfiles|bases):/m;

export function toolOf(file: string, text: string): DeployTool | undefined {
  if (isTerraform(file)) return text.search(TERRAFORM_RESOURCE) >= 0 ? 'terraform' : undefined;
  if (path.basename(file) === 'jsonnetfile.json') return 'jsonnet';
  if (!isManifestName(file) && !isTemplateName(file)) return undefined;
  if (text.includes('skaffold/v') && /^apiVersion: *["']?skaffold\/v/m.test(text)) return 'skaffold';
  return isHelmfile(file, text) ? 'helmfile' : undefined;
}

/** `helmfile --file` takes any name, so one that has releases of charts is known by those. */
function isHelmfile(file: string, text: string): boolean {
  if (HELMFILE_PATH.test(file))
    return LISTING_KEY.test(text) || (isTemplateName(file) && !text.includes('apiVersion:'));
  if (!text.includes('releases:') && !text.includes('helmfiles:')) return false;
  const listsReleases = /^releases:.*\r?\n(?:[ \t]*(?:#.*|\{\{.*)?\r?\n)*[ \t]*- /m.test(text) && /\bchart:/.test(text);
  // A chart's values may list releases too. Helmfile refuses a key that it does not know.
  const keys = text.match(/^[a-z]\w*(?=:)/gim) ?? [];
  return (
    (listsReleases || /^helmfiles:/m.test(text)) && !chartBeside(file) && keys.every((key) => HELMFILE_KEYS.test(key))
  );
}

/** The ignore comments of a Terraform file, as YAML with the same offsets. Each resource is a document with one key. */
export function terraformAsYaml(text: string): string {
  let isInResource = false;
  return text
    .replace(/.{3,}/g, (line) => {
      const comment = /#\s*podmit-ignore.*/.exec(line)?.[0] ?? '';
      const [resource] = line.matchAll(TERRAFORM_RESOURCE);
      const separator = isInResource && !comment ? '---' : '';
      const start = resource ? `${'_'.repeat(resource.index + resource[0].length - 1)}:` : separator;
      isInResource = resource !== undefined;
      return start.padEnd(line.length - comment.length) + comment;
    })
    .replace(/^.{1,2}$/gm, (line) => ' '.repeat(line.length));
}
