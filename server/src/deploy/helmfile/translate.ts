// Rewrites one of Helmfile's templates for Helm's engine.
import type { Location } from '../../findings/finding';
import type { Span } from '../../yaml/span';
import type { Unknowns } from '../listed/unknowns';
import { NotRendered } from '../not-rendered';
import { call, isHelmfileFunction } from './functions';

/** Literal text, without the blanks that the actions beside it trim, and the action after it. */
export interface Piece {
  readonly literal: Span;
  readonly action: Span;
  /** Without the braces. Empty for a comment, and at the end. */
  readonly code: string;
}

export interface Translation {
  /** Its line N + 2 has piece N. What it prints has `PIECE` before each piece that is not within a `define`. */
  readonly text: string;
  /** The marks of the unknown values within a `define`, where there is no log of what was called. */
  readonly unlogged: readonly string[];
}

export const PIECE = /\uE001(\d+)\uE002/;
export const PIPE_HELMFILE = 'pipe "helmfile template" to "podmit check -"';

const QUOTED = /"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)+'/.source;
const ACTION = new RegExp(String.raw`\{\{(-\s)?(?:\s*/\*[^]*?\*/\s*?|((?:${QUOTED}|[^"'\x60])*?))(\s-)?\}\}`, 'g');
const TOKEN = new RegExp(String.raw`${QUOTED}|:=|\)(?:\.\w+)*|[(|,=]|[^\s()|,=:"'\x60]+`, 'g');
const KEYWORDS = /^(?:(?:else\s+)?(?:if|with)|range|else|end|break|continue|(?:define|template|block)\s+"[^"]*")(?!\w)/;
const STATE_VALUE = /^(\$?\.(?:Values|StateValues|Environment\.Values))\.([\w.]+)$/;
/** The functions whose result says something of a text without containing it. */
const TESTS = /^(?:eq|ne|lt|le|gt|ge|not|empty|ternary|index|dig|pluck|contains|has\w*|regexMatch|semverCompare)$/;

/** What the functions do that reach outside the repository. */
const OUTSIDE: Readonly<Record<string, string>> = {
  exec: 'runs a program',
  envExec: 'runs a program',
  env: 'reads an environment variable',
  requiredEnv: 'reads an environment variable',
  expandenv: 'reads environment variables',
  fetchSecretValue: 'fetches a secret',
  expandSecretRefs: 'fetches secrets',
};

/** `whole` is where the template is in `text`. */
export function piecesOf(text: string, whole: Span): Piece[] {
  const pieces: Piece[] = [];
  let start = whole.start;
  let trimsStart = false;
  const add = (action: Span, trimsEnd: boolean, code = ''): void => {
    const written = text.slice(start, action.start);
    const end = trimsEnd ? start + written.trimEnd().length : action.start;
    const from = trimsStart ? action.start - written.trimStart().length : start;
    pieces.push({ literal: { start: Math.min(from, end), end }, action, code: code.trim() });
    start = action.end;
  };
  for (const { 0: action, 1: before, 2: code, 3: after, index } of text
    .slice(whole.start, whole.end)
    .matchAll(ACTION)) {
    add({ start: whole.start + index, end: whole.start + index + action.length }, before !== undefined, code);
    trimsStart = after !== undefined;
  }
  add({ start: whole.end, end: whole.end }, false);
  return pieces;
}

/** The main template is given the log, and tells where its output comes from. Throws `NotRendered`. */
export function translate(
  { text, pieces, isMain }: { readonly text: string; readonly pieces: readonly Piece[]; readonly isMain: boolean },
  placeOf: (span: Span) => Location,
  unknowns: Unknowns,
): Translation {
  const blocks: string[] = [];
  const unlogged: string[] = [];
  const lines = pieces.map(({ literal, action, code }, index) => {
    const written = text.slice(literal.start, literal.end);
    if (written.includes('{{')) {
      const start = literal.start + written.indexOf('{{');
      throw new NotRendered('an action of a template is not closed', placeOf({ start, end: start + 2 }), 'Close it.');
    }
    const isLogged = isMain && !blocks.some(definesTemplate);
    const printed = `{{ ${JSON.stringify((isLogged ? `\uE001${index}\uE002` : '') + written)} }}`;
    if (code === '') return printed;

    const keyword = KEYWORDS.exec(code)?.[0] ?? '';
    if (keyword === 'end') blocks.pop();
    else if (/^(?:if|with|range|define|block)/.test(keyword)) blocks.push(keyword);
    const mark = (reason: string, cure: string, isCertain: boolean): string => {
      const made = unknowns.mark(reason, placeOf(action), cure);
      if (isCertain && !isLogged) unlogged.push(made);
      return made;
    };
    const tokens = code.slice(keyword.length).match(TOKEN) ?? [];
    const pipeline = new ActionRewriter(tokens, /(?:if|with|range)$/.test(keyword), mark).pipeline();
    return `${printed}{{ ${keyword} ${pipeline} }}${definesTemplate(keyword) ? '{{ $podmitLog := dict }}' : ''}`;
  });
  const start = `{{ $podmitLog := ${isMain ? '.PodmitLog' : 'dict'} }}`;
  return { text: [start, ...lines].join('{{/*\n*/}}'), unlogged };
}

function definesTemplate(keyword: string): boolean {
  return /^(?:define|block)/.test(keyword);
}

class ActionRewriter {
  private next = 0;
  private readonly decides: boolean;

  constructor(
    private readonly tokens: readonly string[],
    isCondition: boolean,
    private readonly mark: (reason: string, cure: string, isCertain: boolean) => string,
  ) {
    this.decides = isCondition || tokens.some((token) => TESTS.test(token));
  }

  /** Reads up to the end, or to a closing parenthesis. */
  pipeline(): string {
    const declared = /^\$\w* (?:, \$\w* )?:?=/.exec(this.tokens.slice(this.next, this.next + 4).join(' '))?.[0];
    this.next += declared?.split(' ').length ?? 0;
    let result = this.command();
    while (this.tokens[this.next] === '|') {
      this.next++;
      result = this.command(result);
    }
    return declared ? `${declared} ${result}` : result;
  }

  /** What is piped into a command is its last argument. */
  private command(piped?: string): string {
    const words: string[] = [];
    while (!/^[|)]/.test(this.tokens[this.next] ?? ')')) words.push(this.operand());
    const [name = '', ...given] = words;
    const args = piped === undefined ? given : [...given, `(${piped})`];
    if (Object.hasOwn(OUTSIDE, name)) return this.watched(this.outside(name, args));
    if (name === 'get') return this.watched(this.get(args));
    if (isHelmfileFunction(name)) return this.watched(call(name, args));
    return [name, ...args].join(' ');
  }

  private operand(): string {
    const token = this.tokens[this.next++] ?? '';
    if (token === '(') return `(${this.pipeline()}${this.tokens[this.next++] ?? ''}`;
    // A raw string may have line breaks, and each piece must stay on its line.
    if (token.startsWith('`')) return JSON.stringify(token.slice(1, -1).replaceAll('\r', ''));
    const [, values, key] = STATE_VALUE.exec(token) ?? [];
    if (values) return this.watched(this.get([JSON.stringify(key), values]));
    return /^(?:\$|\.(?!\d))/.test(token) ? this.watched(token) : token;
  }

  /** Helmfile fails on a value that is not set, so it must come from a secret or from the command line. */
  private get(args: readonly string[]): string {
    const key = /^"([\w.-]+)"$/.exec(args[0] ?? '')?.[1];
    const reason = `no environment values have ${key ?? 'a key that a template reads'}`;
    return call('get', args, this.mark(reason, 'Give it a default under values in the helmfile.', false));
  }

  /** A variable that has a default is taken as unset, since that is what the repository deploys by itself. */
  private outside(name: string, [first = '']: readonly string[]): string {
    if (name === 'env' && this.tokens.some((token) => ['default', 'coalesce'].includes(token)))
      return call('unset', []);
    const isVariable = /^(?:env|requiredEnv)$/.test(name);
    const subject = isVariable && /^"\w+"$/.test(first) ? `${name} ${first}` : name;
    const cure = isVariable ? 'Write it as env "NAME" | default VALUE' : 'Write the value in a file';
    return call('unknown', [], this.mark(`${subject} ${OUTSIDE[name]}`, `${cure}, or ${PIPE_HELMFILE}.`, true));
  }

  private watched(operand: string): string {
    return this.decides ? call('deciding', [operand]) : operand;
  }
}
