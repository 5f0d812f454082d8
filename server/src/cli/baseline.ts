// A baseline lists the findings that a project has accepted for now, so that only new ones fail the command.
import path from 'node:path';
import * as v from 'valibot';
import { isInScope } from '../engine/environment';
import type { Finding } from '../findings/finding';
import { describeWorkloadName } from '../findings/fix';
import { describeWorkload } from '../kubernetes/workload';
import { mayReplace, writeWhole } from '../project/files/replace';
import { describeError, readText } from '../project/files/text';
import { DISK } from '../project/files/tree';
import { findRule } from '../rules';
import { unreadable } from '../rules/unreadable';
import { attempt } from '../util/attempt';
import { groupBy } from '../util/collections';
import { maskData, maskValues, type Secrets } from '../util/mask';
import { counted, describeNewerFormat } from '../util/words';
import { namedPath } from '../yaml/paths';
import { UsageError } from './options';
import type { Run } from './run';

/** Raise it only together with a way to read the older ones. */
const FORMAT_VERSION = 1;

/** What a finding is about. It has no line, message or level in it, so it outlasts a change to any of those. */
const entrySchema = v.object({
  /** From the repository's root. */
  path: v.string(),
  rule: v.string(),
  namespace: v.optional(v.string()),
  resource: v.optional(v.string()),
  /** A field, an image without its tag or, failing those, the text of the line. */
  subject: v.string(),
  /** The policy or the trust rule that raised it. */
  cause: v.optional(v.string()),
  /** It did not keep the pod out. Once it does, it is a new finding. */
  audit: v.optional(v.literal(true)),
});

export type BaselineEntry = v.InferOutput<typeof entrySchema>;

const fileSchema = v.object({ version: v.literal(FORMAT_VERSION), findings: v.array(entrySchema) });

/** `lineText` is that of the finding's line. */
export function entryOf(finding: Finding, repositoryPath: string, lineText: string): BaselineEntry {
  const { rule, mode, field, image, cause } = finding;
  const { resource, workload } = image ?? finding;
  const imageName =
    image && (image.reference ? `${image.reference.registry}/${image.reference.repository}` : image.text);
  const subject = imageName ?? (field && resource ? namedPath(field, workload?.pod?.spec) : lineText.trim());
  return {
    path: repositoryPath,
    rule,
    namespace: resource?.namespace,
    resource: workload ? describeWorkload(workload) : resource && describeWorkloadName(resource),
    subject,
    cause: (image ? cause?.replace(image.text, '').trim() : cause) || undefined,
    audit: mode === 'audit' || undefined,
  };
}

/** Equal for entries that are about the same thing. */
export function keyOfEntry({ path: file, namespace, resource, rule, subject, cause }: BaselineEntry): string {
  return JSON.stringify([file, namespace, resource, rule, subject, cause]);
}

export class Baseline {
  /** How many findings it has covered. */
  covered = 0;
  /** What must not be stored of each file, by its path from the repository's root. */
  readonly secrets = new Map<string, Secrets>();
  /** The entries that no finding has used yet. Each is good for one. */
  private readonly unused: Map<string, BaselineEntry[]>;
  private readonly recorded: BaselineEntry[] = [];

  private constructor(
    private readonly run: Run,
    private readonly file: string,
    entries: readonly BaselineEntry[],
    /** It covers every finding, and is then written anew. */
    readonly isRecording: boolean,
  ) {
    this.unused = groupBy(entries, keyOfEntry);
  }

  /** Nothing unless a flag asks for one. Throws a `UsageError` for a file that is no baseline of a known version. */
  static of(run: Run): Baseline | undefined {
    const { baseline, writeBaseline } = run.options;
    const given = baseline ?? writeBaseline;
    if (given === undefined) return undefined;
    const file = path.resolve(given);
    const isRecording = baseline === undefined;
    const isNew = isRecording && mayReplace(file, () => false);
    return new Baseline(run, file, isNew ? [] : readEntries(file, given), isRecording);
  }

  covers(entry: BaselineEntry): boolean {
    const stored = this.masked(entry);
    // An entry may have been stored as it is, or masked.
    if (this.isRecording) this.recorded.push(structuredClone(stored));
    else if (!this.use(entry) && !this.use(stored)) return false;
    this.covered++;
    return true;
  }

  /** The entries that this run would have found, if they still occurred. */
  get stale(): number {
    return this.isRecording ? 0 : [...this.unused.values()].flat().filter((entry) => this.wasLookedFor(entry)).length;
  }

  /** The entries that this run did not look for are kept. */
  write(): void {
    const found = new Set(this.recorded.map(keyOfEntry));
    const old = [...this.unused.values()].flat();
    const kept = old
      .filter((entry) => !this.wasLookedFor(entry))
      .map((entry) => this.masked(entry))
      .filter((entry) => !found.has(keyOfEntry(entry)));
    const lines = [...kept, ...this.recorded].map((entry) => `\n    ${JSON.stringify(entry)}`).sort();
    try {
      writeWhole(this.file, `{\n  "version": ${FORMAT_VERSION},\n  "findings": [${lines.join(',')}\n  ]\n}\n`);
    } catch (error) {
      throw new UsageError(`${this.name} was not written: ${describeError(error)}`);
    }
  }

  get name(): string {
    return this.run.display(this.file);
  }

  describe(): string {
    const { name, covered, stale } = this;
    if (this.isRecording) return `Wrote ${counted(covered, 'finding')} to the baseline ${name}.`;
    const gone = stale > 0 ? ` No longer found: ${stale}. --write-baseline drops those.` : '';
    return `Left out ${counted(covered, 'finding')} that the baseline ${name} lists.${gone}`;
  }

  private use(entry: BaselineEntry): boolean {
    const same = this.unused.get(keyOfEntry(entry)) ?? [];
    const index = same.findIndex(({ audit }) => !audit || entry.audit);
    if (index >= 0) same.splice(index, 1);
    return index >= 0;
  }

  /** The file is committed, and a line that could not be read may hold anything. */
  private masked(entry: BaselineEntry): BaselineEntry {
    const subject = entry.rule === unreadable.id ? maskValues(entry.subject) : entry.subject;
    return maskData({ ...entry, subject }, this.secrets.get(entry.path));
  }

  private wasLookedFor({ path: entryPath, rule, namespace, subject }: BaselineEntry): boolean {
    const { run } = this;
    const { images, onlyNamespace } = run.options;
    const isAboutImage = findRule(rule)?.group === 'Images' && !subject.startsWith('/');
    if ((isAboutImage && !images) || !isInScope(namespace, { onlyNamespaces: onlyNamespace })) return false;
    const isBelow = (named: string): boolean => named === '.' || `${entryPath}/`.startsWith(`${named}/`);
    return [...run.named, ...(run.piped ? [run.stdin] : [])].map((named) => run.fromRepository(named)).some(isBelow);
  }
}

function readEntries(file: string, given: string): BaselineEntry[] {
  const read = readText(DISK, file);
  if ('why' in read) throw new UsageError(`${given}: ${read.why}. --write-baseline writes a baseline.`);
  const data: unknown = attempt(() => JSON.parse(read.text) as unknown)?.value;
  if (v.is(v.object({ version: v.pipe(v.number(), v.gtValue(FORMAT_VERSION)) }), data))
    throw new UsageError(`${given}: ${describeNewerFormat('baseline', data.version, FORMAT_VERSION)}.`);
  const parsed = v.safeParse(fileSchema, data);
  if (parsed.success) return parsed.output.findings;
  const why = data === undefined ? 'it is not JSON' : `its ${v.getDotPath(parsed.issues[0]) ?? 'content'} is wrong`;
  throw new UsageError(`${given} is no baseline, as ${why}. Mend or delete it.`);
}
