// Reads and writes the file of a baseline.
import * as v from 'valibot';
import { MODES } from '../../findings/finding';
import { writeWhole } from '../../project/files/replace';
import { describeError, readText } from '../../project/files/text';
import { DISK } from '../../project/files/tree';
import type { FindingEntry } from '../../service/gate/entry';
import { attempt } from '../../util/attempt';
import { describeNewerFormat } from '../../util/words';
import { UsageError } from '../options';

/** Raise it only together with a way to read the older ones. */
const FORMAT_VERSION = 2;

const optional = v.optional(v.string());
const subject = {
  path: v.string(),
  rule: v.string(),
  namespace: optional,
  resource: optional,
  subject: v.string(),
  cause: optional,
};

/** Format 1 has no cluster, target or value, and of the mode only whether it is audit. */
const looseSchema = v.object({ ...subject, audit: v.optional(v.literal(true)) });
const entrySchema = v.object({
  ...subject,
  cluster: optional,
  via: optional,
  mode: v.picklist(MODES),
  value: optional,
});

const fileSchema = v.variant('version', [
  v.object({ version: v.literal(1), findings: v.array(looseSchema) }),
  v.object({
    version: v.literal(2),
    findings: v.array(entrySchema),
    fromFormat1: v.optional(v.array(looseSchema), []),
  }),
]);

export type LooseEntry = v.InferOutput<typeof looseSchema>;

export interface BaselineContents {
  readonly entries: readonly FindingEntry[];
  /** Those of format 1. They stay until a run that looks for them writes the baseline. */
  readonly loose: readonly LooseEntry[];
}

/** Throws a `UsageError` for a file that is no baseline of a known version. */
export function readBaseline(file: string, name: string): BaselineContents {
  const read = readText(DISK, file);
  if ('why' in read) throw new UsageError(`${name}: ${read.why}. --write-baseline writes a baseline.`);
  const data: unknown = attempt(() => JSON.parse(read.text) as unknown)?.value;
  if (v.is(v.object({ version: v.pipe(v.number(), v.gtValue(FORMAT_VERSION)) }), data))
    throw new UsageError(`${name}: ${describeNewerFormat('baseline', data.version, FORMAT_VERSION)}.`);
  const { success, output, issues } = v.safeParse(fileSchema, data);
  if (!success) {
    const why = data === undefined ? 'it is not JSON' : `its ${v.getDotPath(issues[0]) ?? 'content'} is wrong`;
    throw new UsageError(`${name} is no baseline, as ${why}. Mend or delete it.`);
  }
  return output.version === 1
    ? { entries: [], loose: output.findings }
    : { entries: output.findings, loose: output.fromFormat1 };
}

/** Sorted, and with one entry on each line, so that it merges well. */
export function writeBaseline(file: string, name: string, { entries, loose }: BaselineContents): void {
  const list = (key: string, items: readonly object[]): string => {
    const lines = items.map((item) => `\n    ${JSON.stringify(item)}`).sort();
    return `,\n  "${key}": [${lines.join(',')}\n  ]`;
  };
  const lists = list('findings', entries) + (loose.length > 0 ? list('fromFormat1', loose) : '');
  try {
    writeWhole(file, `{\n  "version": ${FORMAT_VERSION}${lists}\n}\n`);
  } catch (error) {
    throw new UsageError(`${name} was not written: ${describeError(error)}`);
  }
}
