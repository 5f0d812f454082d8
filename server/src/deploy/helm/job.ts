// How Helm is called.
import { isDataMap, type Data, type DataMap } from '../../yaml/node';
import { NotRendered } from '../not-rendered';
import type { Job } from '../tools/runner';

export const CHART_FOLDER = 'chart';

/** Without it Helm 3 assumes a version so old that many charts refuse to render. */
const KUBERNETES_VERSION = '1.34.0';
const DNS_LABEL = /^[a-z\d](?:[a-z\d-]*[a-z\d])?$/;

/** One more template prints the values as Helm merged them, with those of packed subcharts and the globals. */
const VALUES_TEMPLATE = 'kind: PodmitValues\nvalues: {{ toJson .Values | b64enc }}\n';
const PRINTED_VALUES = /^---\r?\n# Source: .*\r?\nkind: PodmitValues\r?\nvalues: (.*)\r?\n/m;

export function jobFor(chart: Job['files'], valuesTexts: readonly string[], namespace: string | undefined): Job {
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
    files: new Map([...files, [`${CHART_FOLDER}/templates/podmit-values.yaml`, VALUES_TEMPLATE]]),
    args: [
      'release',
      `./${CHART_FOLDER}`,
      `--namespace=${namespace ?? 'default'}`,
      `--kube-version=${KUBERNETES_VERSION}`,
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

/** Charts check their values in the notes, where a mark would fail the check. Nothing in them is deployed. */
export function withoutNotes(job: Job): Job {
  return { ...job, files: new Map([...job.files].filter(([name]) => !name.endsWith('/templates/NOTES.txt'))) };
}

export function splitOutput(printed: string): { text: string; values: DataMap } {
  // The comment is meant for one template, and the output of all is read as one file.
  const text = printed.replace(PRINTED_VALUES, '').replaceAll('podmit-ignore-file', 'podmit-unused-file');
  try {
    const values = JSON.parse(Buffer.from(PRINTED_VALUES.exec(printed)?.[1] ?? '', 'base64').toString()) as Data;
    return { text, values: isDataMap(values) ? values : {} };
  } catch {
    return { text, values: {} }; // A `.helmignore` may hide our template. Findings then stay in the templates.
  }
}
