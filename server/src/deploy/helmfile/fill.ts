// Fills in Helmfile's templates. Nothing that they name is run, and they read only files of the project.
import path from 'node:path';
import type { Location } from '../../findings/finding';
import { attempt } from '../../util/attempt';
import { dataAt, mapAt, stringAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import type { Span } from '../../yaml/span';
import { evaluate, partialName } from '../helm/engine';
import { type Unknowns, withDecoded } from '../listed/unknowns';
import { namesIn } from '../listing';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import { DOES_NOT_EXIST } from '../path-guard';
import type { Sources } from '../sources';
import type { RenderContext } from '../target';
import { definitions, type FileFacts, literalOf, MISSED, WANTED_FILE } from './functions';
import { PIECE, type Piece, piecesOf, PIPE_HELMFILE, translate, type Translation } from './translate';

const MAX_FILES = 200;
const NAMED_FILE = /\b(?:readFile|isFile|isDir|readDir)\s+"([^"\\]+)"/g;
const FIELD = /^\$?((?:\.\w+)+)$/;

export interface FillContext extends Pick<RenderContext, 'sources' | 'run'> {
  readonly unknowns: Unknowns;
}

export interface GoTemplate {
  readonly text: string;
  /** The part of the text that is meant. */
  readonly span: Span;
  /** What the names of files are relative to. */
  readonly folder: string;
  readonly placeOf: (span: Span) => Location;
}

/** What one piece of a template printed: its literal text, and then whatever its action did. */
export interface Printed extends Span {
  readonly piece: Piece;
}

export interface Filled {
  readonly text: string;
  readonly printed: readonly Printed[];
  /** The unknown values that the text depends on without having their marks. */
  readonly doubts: readonly NotRendered[];
  /** It asked for a value that is not set, and did without. */
  readonly missesValues: boolean;
}

export function templateIn(file: string, folder: string, sources: Sources, span?: Span): GoTemplate {
  const text = sources.text(file) ?? '';
  return { text, span: span ?? { start: 0, end: text.length }, folder, placeOf: (one) => ({ file, span: one }) };
}

/** Rejects with `NotRendered`. */
export async function fill(template: GoTemplate, data: DataMap, context: FillContext): Promise<Filled> {
  const pieces = piecesOf(template.text, template.span);
  const { outputs, log } = substituted(template, pieces, data) ?? (await throughHelm(template, data, context));
  let text = '';
  const printed = outputs.flatMap(([index, output]) => {
    const start = text.length;
    text += output;
    const piece = pieces[index];
    return piece ? { piece, start, end: text.length } : [];
  });
  const shown = withDecoded(text);
  const lost = Object.keys(log).filter((mark) => log[mark] === 'decides' || !shown.includes(mark));
  return { text, printed, doubts: context.unknowns.in(lost.join()), missesValues: MISSED in log };
}

interface Result {
  /** Each with the index of its piece. */
  readonly outputs: readonly (readonly [number, string])[];
  /** What became of each mark. */
  readonly log: DataMap;
}

/** Most templates only name a field, as in `values/{{ .Release.Name }}.yaml`, and that takes no run of Helm. */
function substituted({ text }: GoTemplate, pieces: readonly Piece[], data: DataMap): Result | undefined {
  const outputs: [number, string][] = [];
  for (const [index, { literal, code }] of pieces.entries()) {
    const written = text.slice(literal.start, literal.end);
    const steps = FIELD.exec(code)?.[1]?.split('.').slice(1);
    const value = code === '' ? '' : steps && dataAt(data, steps);
    if (written.includes('{{') || (typeof value !== 'string' && typeof value !== 'boolean')) return undefined;
    outputs.push([index, written + String(value)]);
  }
  return { outputs, log: {} };
}

/** A template asks for each file that it reads by failing, and is then run again. */
async function throughHelm(main: GoTemplate, data: DataMap, { sources, run, unknowns }: FillContext): Promise<Result> {
  const { folder } = main;
  const helpers = namesIn(folder, sources)
    .filter((name) => /^_.*\.tpl$/.test(name) && sources.isFile(path.join(folder, name)))
    .map((name) => templateIn(path.join(folder, name), folder, sources));
  const templates = [main, ...helpers];
  const files = new Map<string, FileFacts>();
  const forTpl = new Map<string, string>();
  const add = (name: string): void => {
    const facts = factsOf(unknowns.known(name), main, sources);
    files.set(name, facts);
    const text = stringAt(facts, 'readFile');
    if (!text?.includes('{{') || !templates.some((one) => /\btpl\b/.test(one.text))) return;
    forTpl.set(text, partialName(templates.length));
    templates.push(templateIn(path.join(folder, name), folder, sources));
  };
  for (const [, name = ''] of main.text.matchAll(NAMED_FILE))
    if (sources.guard.resolve(folder, name).kind !== 'refused') add(name);

  while (files.size < MAX_FILES) {
    const translations = templates.map(({ text, span, placeOf }, index): Translation =>
      translate({ text, pieces: piecesOf(text, span), isMain: index === 0 }, placeOf, unknowns),
    );
    const program = {
      partials: [...translations.map(({ text }) => text), definitions(files, forTpl)],
      main: `{{ $log := dict }}{{ $data := set ${literalOf(data)} "PodmitLog" $log }}
{{ $result := dict "text" (include "${partialName(0)}" $data) "log" $log }}`,
    };
    const result = await orReason(() => evaluate(program, run));
    if (!(result instanceof NotRendered)) {
      const unlogged = translations.flatMap((one) => one.unlogged).map((mark) => [mark, 'made'] as const);
      const [, ...parts] = (stringAt(result, 'text') ?? '').split(PIECE);
      const outputs = parts.flatMap((part, index) =>
        index % 2 ? [] : [[Number(part), parts[index + 1] ?? ''] as const],
      );
      return { outputs, log: { ...Object.fromEntries(unlogged), ...mapAt(result, 'log') } };
    }
    if (!(result instanceof ToolError)) throw result;
    const wanted = WANTED_FILE.exec(result.message)?.[1];
    const name = wanted === undefined ? undefined : Buffer.from(wanted, 'hex').toString();
    if (name === undefined || files.has(name)) throw unknowns.in(result.message)[0] ?? explained(result, templates);
    add(name);
  }
  throw new NotRendered(
    `a template reads more than ${MAX_FILES} files`,
    main.placeOf(main.span),
    `You can ${PIPE_HELMFILE}.`,
  );
}

function factsOf(name: string, { folder, text, placeOf, span }: GoTemplate, sources: Sources): FileFacts {
  const found = sources.guard.resolve(folder, name);
  if (found.kind === 'file') return { isFile: true, isDir: false, readFile: sources.text(found.path) ?? '' };
  if (found.kind !== 'refused') {
    const names = attempt(() => namesIn(found.path, sources))?.value ?? [];
    const own = names.filter((one) => sources.isFile(path.join(found.path, one)));
    return { isFile: false, isDir: true, readDir: own.map((one) => path.posix.join(name, one)) };
  }
  if (found.reason === DOES_NOT_EXIST) return { isFile: false, isDir: false };
  const start = Math.max(text.indexOf(name), span.start);
  const place = placeOf({ start, end: start + name.length });
  throw new NotRendered(`a template reads ${name}, which ${found.reason}`, place, 'Copy it into the project.');
}

/** Helm names the lines of the translations. The last of those is the action at fault. */
function explained({ message }: NotRendered, templates: readonly GoTemplate[]): NotRendered {
  const places = Array.from(message.matchAll(/_(\d+)\.tpl:(\d+)/g)).flatMap(([, index, line]) => {
    const template = templates[Number(index)];
    const piece = template && piecesOf(template.text, template.span)[Number(line) - 2];
    return piece ? template.placeOf(piece.action) : [];
  });
  const complaint = message.replace(/^.*(?:\.(?:tpl|yaml)[:\d]+\)?:?|>:|error calling \w+:) /, '');
  const cure = `Correct it. If Helmfile takes it, ${PIPE_HELMFILE}.`;
  return new NotRendered(
    `a template fails: ${complaint}`,
    places.at(-1) ?? templates[0]?.placeOf({ start: 0, end: 0 }),
    cure,
  );
}
