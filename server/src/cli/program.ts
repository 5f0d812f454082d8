// The commands and their flags. Each command's code is loaded only when it runs.
import { Command, InvalidArgumentError, Option } from 'commander';
import { version } from '../../../package.json';
import { MAX_ID } from '../kubernetes/security-context';
import { CLUSTER_VERSION_PATTERN, isVersion, LEVELS } from '../kubernetes/standard';
import { FORMATS, type Options } from './options';
import { printLines, write } from './terminal';

const PATHS = 'files or folders, or - for standard input (default: .)';
const EXIT_CODES = `
Exit codes:
  0  nothing blocks
  1  a finding blocks
  2  wrong usage or config, a missing path, a file or the output could not be written, or a cluster could not be asked
  3  nothing blocks, but an image, a rendering or a dry run went unchecked, or a fetch failed`;

export function createProgram(): Command {
  const program = new Command('podmit')
    .description('Tells whether a Kubernetes cluster will admit a pod, and fixes it if not.')
    .configureOutput({
      writeOut: (text) => write(text, process.stdout),
      writeErr: (text) => printLines(text.trimEnd().split('\n'), process.stderr),
    })
    .version(version)
    .addHelpText('afterAll', EXIT_CODES)
    .exitOverride();

  const check = program
    .command('check')
    .description('report what Pod Security and the policies refuse; offline unless --images or --fetch')
    .option('--images', 'also verify images, which contacts their registries')
    .addOption(
      new Option('--since <revision>', 'report only what is new since HEAD left this branch or commit').conflicts([
        'baseline',
        'writeBaseline',
      ]),
    )
    .addOption(
      new Option('--baseline <file>', 'leave out the findings that this file lists').conflicts('writeBaseline'),
    )
    .option('--write-baseline <file>', "list today's findings in this file, and exit with 0");
  withCommonOptions(withLookupOptions(check)).action(async (paths: string[], options: Options) => {
    process.exitCode = await (await import('./check')).check(paths, options);
  });

  const fix = program
    .command('fix')
    .description('add what is missing to workloads that then get admitted; - goes to standard output')
    .option('--diff', 'print the changes and write nothing')
    .option('--images', "first look up each image's user, which contacts its registry")
    .option(
      '--run-as-user <uid>',
      'also set this runAsUser where a pod must not run as root and names no user',
      parseUid,
    );
  withCommonOptions(withLookupOptions(fix)).action(async (paths: string[], options: Options) => {
    process.exitCode = await (await import('./fix')).fix(paths, options);
  });

  const dryRun = program
    .command('dry-run')
    .description('ask the cluster itself through kubectl, with its webhooks and quotas; nothing is stored there')
    .option('--context <name>', 'the context of your kubeconfig (default: the current one)');
  withCommonOptions(dryRun).action(async (paths: string[], options: Options) => {
    process.exitCode = await (await import('./dry-run')).dryRun(paths, options);
  });

  const verify = program
    .command('verify')
    .description('verify image signatures against .podmit.yaml and the policies')
    .option('--image <ref>', 'verify this image (repeatable)', collect)
    .option('--pin', 'add the verified digest to each verified image, in place');
  withCommonOptions(withLookupOptions(verify)).action(async (paths: string[], options: Options) => {
    process.exitCode = await (await import('./verify')).verify(paths, options);
  });

  program
    .command('fetch')
    .description('fill the cache with the charts, repositories and files that the project names')
    .argument('[path...]', PATHS)
    .option('--config <file>', 'use this config in place of the nearest .podmit.yaml')
    .addOption(sourceOption())
    .addOption(insecureRegistryOption())
    .action(async (paths: string[], options: Options) => {
      process.exitCode = await (await import('./fetch')).fetch(paths, options);
    });

  const namespaces = program
    .command('namespaces')
    .description("show each namespace's level, the strictest that it passes, and what is in the way")
    .option('--images', 'look up the user of each image that the fix depends on');
  withCommonOptions(withLookupOptions(namespaces), ['text', 'json']).action(
    async (paths: string[], options: Options) => {
      process.exitCode = await (await import('./namespaces')).namespaces(paths, options);
    },
  );

  program
    .command('snapshot')
    .description("read a cluster's version, Namespaces and policies through kubectl, and keep them in a file")
    .option('--context <name>', 'the context of your kubeconfig (default: the current one)')
    .option('--cluster <name>', 'the cluster of the project that this is the snapshot of')
    .option('--output <file>', "default: cluster.snapshot of the config, or .podmit-cluster.yaml at the project's root")
    .option('--config <file>', 'use this config in place of the nearest .podmit.yaml')
    .action(async (options: Options) => {
      process.exitCode = await (await import('./snapshot')).snapshot(options);
    });

  program
    .command('explain')
    .description("print a rule's page, or list the rules")
    .argument('[rule]', 'a rule ID, such as run-as-non-root')
    .action(async (rule?: string) => (await import('./explain')).explain(rule));

  program
    .command('lsp')
    .description('run the language server')
    .option('--stdio', 'talk over standard input and output (the default)')
    .addOption(new Option('--clientProcessId <pid>').hideHelp())
    .action(async () => (await import('../lsp/main')).serve());
  return program;
}

function withLookupOptions(command: Command): Command {
  return command
    .option('--refresh', 'ask the registries again, whatever is cached')
    .option('--timeout <seconds>', 'the deadline for one image (default: 10)', parseSeconds);
}

function withCommonOptions(command: Command, formats: readonly string[] = FORMATS): Command {
  return command
    .argument('[path...]', PATHS)
    .addOption(new Option('--level <level>', 'the Pod Security level, overriding labels and config').choices(LEVELS))
    .option('--pss-version <version>', 'the Pod Security version: latest or v1.N', parseVersion)
    .option('--kube-version <version>', "the cluster's version of Kubernetes, such as v1.34", parseClusterVersion)
    .option('--namespace <name>', 'the namespace of resources that name none')
    .option('--only-namespace <name>', 'pass over the resources of all other namespaces (repeatable)', collect)
    .option('--cluster <name>', 'judge only in this cluster')
    .option('--config <file>', 'use this config in place of the nearest .podmit.yaml')
    .option('--policy <path>', 'a further file or folder of policies (repeatable)', collect)
    .addOption(sourceOption())
    .option('--no-render', 'do not run Helm, Kustomize or OPA')
    .option('--fetch', 'first fetch the charts, repositories and files that are not in the project')
    .addOption(insecureRegistryOption())
    .option('--strict', 'let audit-mode findings fail the command too')
    .addOption(new Option('--format <format>', 'how to print the result').choices(formats).default('text'));
}

function sourceOption(): Option {
  return new Option('--source <address=folder>', 'take a repository from this folder (repeatable)').argParser(collect);
}

function insecureRegistryOption(): Option {
  return new Option('--insecure-registry <host>', 'allow plain HTTP to this host (repeatable)').argParser(collect);
}

function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function parseVersion(text: string): string {
  if (!isVersion(text)) throw new InvalidArgumentError('Expected latest, or a version such as v1.34.');
  return text;
}

function parseClusterVersion(text: string): string {
  if (!CLUSTER_VERSION_PATTERN.test(text)) throw new InvalidArgumentError('Expected a version such as v1.34.');
  return text;
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (!(seconds > 0 && seconds <= 86_400))
    throw new InvalidArgumentError('Expected a positive number of seconds, at most a day.');
  return seconds;
}

function parseUid(text: string): number {
  const uid = /^\d+$/.test(text) ? Number(text) : 0;
  if (uid < 1 || uid > MAX_ID) throw new InvalidArgumentError(`Expected a whole number from 1 to ${MAX_ID}.`);
  return uid;
}
