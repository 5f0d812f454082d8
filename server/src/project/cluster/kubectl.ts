// Reaches a cluster through the user's kubectl, so that every login plugin works. It never stores anything in one.
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { POLICY_GROUPS } from '../../kubernetes/policy-kinds';
import { CLUSTER_VERSION_PATTERN } from '../../kubernetes/standard';
import { allowListsOf, whyNotAllowed } from '../../registry/host-patterns';
import { findOnPath, startProgram } from '../../system/programs';
import { attempt } from '../../util/attempt';
import { listAt, stringAt } from '../../yaml/data';
import { isDataMap, type Data, type DataMap } from '../../yaml/node';
import { describeError } from '../files/text';

/** The cluster could not be read. The message is one or more whole sentences. */
export class ClusterError extends Error {}

/** RBAC refused a request. */
export class Forbidden extends ClusterError {}

export interface KubectlOptions {
  /** Without it, the kubeconfig's current context is used. */
  readonly context?: string;
  /** The editor's setting. `PODMIT_ALLOWED_HOSTS` applies as well. */
  readonly allowedHosts?: readonly string[];
  /** A login plugin may use the terminal. */
  readonly interactive?: boolean;
  readonly signal?: AbortSignal;
}

/** A read, or a write that is only tried. */
export interface ClusterRequest {
  readonly method: 'GET' | 'POST' | 'PUT';
  /** The parts of the path, such as `api`, `v1` and `pods`. */
  readonly segments: readonly string[];
  readonly object?: DataMap;
  /** The user to impersonate. */
  readonly as?: string;
}

/** What the API server gave, or else its reason, such as `Forbidden`, and its words. */
export type ClusterReply =
  { readonly object: DataMap } | { readonly object?: undefined; readonly reason: string; readonly message: string };

/** The reason of a reply that is not the API server's. */
export const NO_ANSWER = 'NoAnswer';

const REQUEST_TIMEOUT = '30s';
const RAW_VERBS = { GET: 'get', POST: 'create', PUT: 'replace' };

/** Whether it can stand in a path without changing what the path or its query mean. */
export function isPathSegment(text: string): boolean {
  return /^[a-z\d][a-z\d.-]{0,252}$/.test(text);
}

/** The only place where the address of a request is made. Whatever is not a read is a dry run. */
export function addressOf({ method, segments }: ClusterRequest): string {
  if (!segments.every(isPathSegment)) throw new Error('A part of the path was not checked.');
  return `/${segments.join('/')}${method === 'GET' ? '' : '?dryRun=All&fieldValidation=Strict'}`;
}

/** One context of the user's kubeconfig. It stays the same even if the current context changes meanwhile. */
export class Kubectl {
  private constructor(
    readonly program: string,
    private readonly options: KubectlOptions,
    readonly context: string,
    readonly server: URL,
    /** What the kubeconfig calls the context's cluster. */
    readonly clusterName: string | undefined,
    /** The context's default namespace. */
    readonly namespace: string | undefined,
    private readonly hasLoginPlugin: boolean,
  ) {}

  get mayAskToLogIn(): boolean {
    return this.hasLoginPlugin && this.options.interactive === true;
  }

  /** The API server's host and port. */
  get host(): string {
    return this.server.host;
  }

  /** Reads only the kubeconfig, and contacts nothing. */
  static async open(options: KubectlOptions): Promise<Kubectl> {
    const program = findOnPath('kubectl');
    if (!program) throw new ClusterError('kubectl was not found on the PATH.');
    const chosen = options.context === undefined ? [] : [`--context=${options.context}`];
    const config = jsonOf(await run(program, ['config', 'view', '--minify', '--output=json', ...chosen], options));
    const context = stringAt(config, 'contexts', 0, 'name') ?? '';
    const server = stringAt(config, 'clusters', 0, 'cluster', 'server') ?? '';
    const url = URL.parse(server.includes('://') ? server : `https://${server}`);
    if (!url) throw new ClusterError(`The context "${context}" names no server.`);

    const proxy = URL.parse(stringAt(config, 'clusters', 0, 'cluster', 'proxy-url') ?? '');
    for (const contacted of proxy ? [url, proxy] : [url]) {
      const why = whyNotAllowed(allowListsOf(process.env, options.allowedHosts), contacted);
      if (why) throw new ClusterError(`The context "${context}" leads to ${contacted.host}, which ${why}`);
    }
    const [cluster, namespace] = ['cluster', 'namespace'].map((key) => stringAt(config, 'contexts', 0, 'context', key));
    const plugin = stringAt(config, 'users', 0, 'user', 'exec', 'command');
    return new Kubectl(program, options, context, url, cluster, namespace, plugin !== undefined);
  }

  /** This is the first request, so it is the one in which the user may have to log in. */
  async serverVersion(): Promise<string> {
    const version = stringAt(jsonOf(await this.run(['version', '--output=json'], true)), 'serverVersion', 'gitVersion');
    if (version === undefined || !CLUSTER_VERSION_PATTERN.test(version))
      throw new ClusterError(`The server gave its version as ${version}, which is none of Kubernetes.`);
    return version;
  }

  /** Each as `plural.group`. An add-on that is down, such as a metrics server, fails the command but hides no policy. */
  async resourceNames(): Promise<string[]> {
    const exit = await this.run(['api-resources', '--output=name']);
    const names = exit.stdout.split(/\s+/);
    const lacksPolicies = !exit.ok && POLICY_GROUPS.some((group) => exit.stderr.includes(group));
    if (!names.includes('namespaces') || lacksPolicies) throw errorOf(exit);
    return names;
  }

  /** With a name, the list has one object or none. Without a namespace, it has those of all. */
  async get(resource: string, { name, namespace }: { name?: string; namespace?: string } = {}): Promise<DataMap[]> {
    const isOne = name !== undefined && (namespace !== undefined || resource === 'namespaces');
    const where = namespace === undefined ? (isOne ? [] : ['--all-namespaces']) : [`--namespace=${namespace}`];
    const which = isOne ? ['--ignore-not-found', '--', name] : name ? [`--field-selector=metadata.name=${name}`] : [];
    const exit = await this.run(['get', resource, '--output=json', ...where, ...which]);
    if (isOne) return exit.ok && exit.stdout.trim() === '' ? [] : [jsonOf(exit)];
    return listAt(jsonOf(exit), 'items').filter(isDataMap);
  }

  /** The arguments with which kubectl passes on the requests that come to a socket file. It opens no port. */
  proxyArguments(socket: string): string[] {
    return ['proxy', `--context=${this.context}`, `--unix-socket=${socket}`, '--append-server-path'];
  }

  /** Starts one kubectl for one request. */
  async send(request: ClusterRequest): Promise<ClusterReply> {
    const { method, object, as } = request;
    // With --raw, kubectl leaves out the path of the server's address, by which a gateway tells its clusters apart.
    const address = this.server.pathname.replace(/\/+$/, '') + addressOf(request);
    const args = [RAW_VERBS[method], `--raw=${address}`, ...(as ? [`--as=${as}`] : [])];
    return replyOf(await this.run(object ? [...args, '--filename=-'] : args, false, object && JSON.stringify(object)));
  }

  private run(args: readonly string[], mayLogIn = false, input?: string): Promise<KubectlExit> {
    const common = [`--context=${this.context}`, `--request-timeout=${REQUEST_TIMEOUT}`];
    const options = { ...this.options, interactive: mayLogIn && this.options.interactive };
    return run(this.program, [...common, ...args], options, input);
  }
}

interface KubectlExit {
  readonly ok: boolean;
  readonly stdout: string;
  /** Empty if it went to the terminal. */
  readonly stderr: string;
}

async function run(
  program: string,
  args: string[],
  { interactive, signal }: KubectlOptions,
  input?: string,
): Promise<KubectlExit> {
  const stdio = interactive ? (['inherit', 'pipe', 'inherit'] as const) : (['pipe', 'pipe', 'pipe'] as const);
  const child = startProgram(program, args, { stdio: [...stdio], signal });
  // If kubectl ends before it has read its input, its own message says why.
  child.stdin?.on('error', () => {}).end(input);
  const [stdout = '', stderr = ''] = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : undefined));
  try {
    const [code] = (await once(child, 'close')) as [number | null];
    return { ok: code === 0, stdout: await stdout, stderr: await stderr };
  } catch (error) {
    signal?.throwIfAborted();
    throw new ClusterError(`kubectl could not be started: ${describeError(error)}.`);
  }
}

function jsonOf(exit: KubectlExit): DataMap {
  const data = exit.ok ? attempt(() => JSON.parse(exit.stdout) as Data)?.value : undefined;
  if (!isDataMap(data)) throw errorOf(exit);
  return data;
}

/** kubectl prints the API server's refusal last, in one of three forms. */
function replyOf(exit: KubectlExit): ClusterReply {
  if (exit.ok) return { object: jsonOf(exit) };
  const [, reason = '', message] = /^Error from server(?: \((\w+)\))?: ([^]*)/m.exec(exit.stderr) ?? [];
  if (message !== undefined) return { reason, message: message.trim() };
  const [, invalid] = /^The (.* is invalid[^]*)/m.exec(exit.stderr) ?? [];
  if (invalid !== undefined) return { reason: 'Invalid', message: invalid.trim() };
  return {
    reason: exit.stderr.includes('must be logged in') ? 'Unauthorized' : NO_ANSWER,
    message: errorOf(exit).message,
  };
}

function errorOf({ ok, stderr }: KubectlExit): ClusterError {
  if (ok) return new ClusterError('kubectl printed something other than what it was asked for.');
  if (stderr.includes('current-context must exist'))
    return new ClusterError('kubectl has no current context. Choose one with "kubectl config use-context".');
  const lastLine = stderr
    .trim()
    .split('\n')
    .at(-1)
    ?.replace(/^error: /, '')
    .replace(/[.\s]+$/, '');
  const message = lastLine ? `kubectl failed: ${lastLine}.` : 'kubectl failed.';
  return stderr.includes('(Forbidden)') ? new Forbidden(message) : new ClusterError(message);
}
