// How Helm is called.
import { type Data, type DataMap, isDataMap } from '../../yaml/node';
import { type Path, startsWith } from '../../yaml/value';
import { withoutFileComments } from '../join';
import { NotRendered } from '../not-rendered';
import type { Job } from '../tools/job';
import { pathOfKey } from './assignments';

export const CHART_FOLDER = 'chart';

const RELEASE_NAME = /^[a-z\d][a-z\d.-]*$/;

const DNS_LABEL = /^[a-z\d](?:[a-z\d-]*[a-z\d])?$/;

/** One more template prints the values as Helm merged them, with those of packed subcharts and the globals. */
const VALUES_TEMPLATE = 'kind: PodmitValues\nvalues: {{ toJson .Values | b64enc }}\n';
const PRINTED_VALUES = /^---\r?\n# Source: .*\r?\nkind: PodmitValues\r?\nvalues: (.*)\r?\n/m;

/** In the order in which Helm applies them. */
export const SET_FLAGS = ['set', 'set-string', 'set-file'] as const;

export interface SetFlag {
  readonly name: (typeof SET_FLAGS)[number];
  readonly key: string;
  /** What follows the `=`. */
  readonly text: string;
}

/** What Helm is told about a release, besides its values. */
export interface ReleaseOptions {
  readonly name?: string;
  readonly namespace?: string;
  readonly kubeVersion?: string;
  /** What `.Capabilities` has besides Kubernetes' own APIs. */
  readonly apiVersions?: readonly string[];
  /** Whatever deploys it runs no test hooks. */
  readonly skipTests?: boolean;
}

export function jobFor(chart: Job['files'], valuesTexts: readonly string[], options: ReleaseOptions): Job {
  const { name: release = 'release', namespace, kubeVersion, apiVersions = [], skipTests } = options;
  if (!RELEASE_NAME.test(release)) throw new NotRendered(`${JSON.stringify(release)} is not the name of a release`);
  if (namespace !== undefined && !DNS_LABEL.test(namespace)) {
    throw new NotRendered(`${JSON.stringify(namespace)} is not the name of a namespace`);
  }
  // Validating would download whatever a `$ref` in a schema names, so none is handed over (see schema.ts). One may hide in a packed
  // subchart, and only then is the flag needed, which Helm before 3.16 lacks.
  const files = [...chart].filter(([name]) => !/values\.schema\.json$/i.test(name));
  const packed = files.some(([name]) => /\.tgz$/i.test(name));
  const job: Job = {
    tool: 'helm',
    folder: '.',
    shared: CHART_FOLDER,
    files: new Map([...files, [`${CHART_FOLDER}/templates/podmit-values.yaml`, VALUES_TEMPLATE]]),
    args: [
      release,
      `../${CHART_FOLDER}`,
      `--namespace=${namespace ?? 'default'}`,
      `--kube-version=${kubeVersion}`,
      ...(apiVersions.length > 0 ? [`--api-versions=${[...new Set(apiVersions)].join()}`] : []),
      ...(skipTests ? ['--skip-tests'] : []),
      ...(packed ? ['--skip-schema-validation'] : []),
    ],
  };
  return valuesTexts.reduce(withValues, job);
}

/** Helm gets the text under a name of ours, since it would fetch a name that looks like a URL. */
export function withValues(job: Job, text: string): Job {
  const name = `values-${job.args.length}.yaml`;
  return { ...job, files: new Map([...job.files, [name, text]]), args: [...job.args, `--values=${name}`] };
}

/** `read` gives the text of the file that a `--set-file` names. */
export function withFlag(job: Job, { name, key, text }: SetFlag, read: (file: string) => string): Job {
  if (name !== 'set-file') return { ...job, args: [...job.args, `--${name}=${key}=${text}`] };
  // Helm would read or fetch whatever follows an `=` in the key.
  if (/[=,]/.test(key.replace(/\\./gs, ''))) throw new NotRendered(`${JSON.stringify(key)} is not the name of a value`);
  const file = `file-${job.args.length}`;
  return {
    ...job,
    files: new Map([...job.files, [file, read(text)]]),
    args: [...job.args, `--${name}=${key}=${file}`],
  };
}

/** A flag beats every file of values. These paths are left to the files. */
export function withoutFlagsFor(job: Job, paths: readonly Path[]): Job {
  const isInTheWay = (arg: string): boolean => {
    const key = /^--set[\w-]*=((?:\\.|[^=\\])*)/s.exec(arg)?.[1];
    return key !== undefined && paths.some((at) => startsWith(at, pathOfKey(key)));
  };
  return { ...job, args: job.args.filter((arg) => !isInTheWay(arg)) };
}

/** Charts check their values in the notes, where a mark would fail the check. Nothing in them is deployed. */
export function withoutNotes(job: Job): Job {
  return { ...job, files: new Map([...job.files].filter(([name]) => !name.endsWith('/templates/NOTES.txt'))) };
}

export function splitOutput(printed: string): { text: string; values: DataMap } {
  const text = withoutFileComments(printed.replace(PRINTED_VALUES, ''));
  try {
    const values = JSON.parse(Buffer.from(PRINTED_VALUES.exec(printed)?.[1] ?? '', 'base64').toString()) as Data;
    return { text, values: isDataMap(values) ? values : {} };
  } catch {
    return { text, values: {} }; // A `.helmignore` may hide our template. Findings then stay in the templates.
  }
}
