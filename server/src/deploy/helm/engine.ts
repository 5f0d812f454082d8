// Helm as an engine for other tools' Go templates. It has the Sprig functions, and reads no file and no variable.
import { NEWEST_KNOWN_VERSION } from '../../kubernetes/standard';
import type { Data, DataMap } from '../../yaml/node';
import type { RunJob } from '../tools/job';
import { CHART_FOLDER, jobFor } from './job';

const PRINTED = /^filled: (.*)/m;

export interface GoProgram {
  /** Texts that print nothing by themselves. `partialName` gives the name to include each by. */
  readonly partials: readonly string[];
  /** Actions that leave what is wanted in the variable `$result`. */
  readonly main: string;
  readonly values?: DataMap;
}

/** Helm's errors name a partial so too, followed by a colon and the line. */
export function partialName(index: number): string {
  return `template/templates/_${index}.tpl`;
}

/** Runs the program as a small chart. Rejects with `NotRendered`. */
export async function evaluate({ partials, main, values = {} }: GoProgram, run: RunJob): Promise<Data> {
  const files = new Map([
    [`${CHART_FOLDER}/Chart.yaml`, 'apiVersion: v2\nname: template\nversion: 1.0.0\n'],
    ...partials.map((text, index) => [`${CHART_FOLDER}/templates/_${index}.tpl`, text] as const),
    [`${CHART_FOLDER}/templates/filled.yaml`, `${main}\nkind: Filled\nfilled: {{ toJson $result | b64enc }}\n`],
  ]);
  const printed = await run(jobFor(files, [JSON.stringify(values)], { kubeVersion: NEWEST_KNOWN_VERSION }));
  return JSON.parse(Buffer.from(PRINTED.exec(printed)?.[1] ?? '', 'base64').toString()) as Data;
}
