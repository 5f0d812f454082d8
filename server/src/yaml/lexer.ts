// The package's lexer, changed in the few places where kubectl cuts text into other tokens than YAML 1.2 does.
import { CST, Lexer } from 'yaml';

/** Yields tokens, and returns the name of the lexer's next state. */
type LexerStep = Generator<string, string>;

/** What the package's typings call private. Its version is pinned, and the tests of reading fail if these move. */
declare class LexerInternals {
  /** How many brackets are open. */
  flowLevel: number;
  /** How far a line must be indented to continue what is being read. */
  protected indentNext: number;
  protected buffer: string;
  protected pos: number;
  lex(text: string): Generator<string, void>;
  protected parseLineStart(): LexerStep;
  protected parseFlowCollection(): LexerStep;
  protected parseQuotedScalar(): LexerStep;
  protected parsePlainScalar(): LexerStep;
  protected pushIndicators(): Generator<string, number>;
  protected pushUntil(ends: (char: string) => boolean): Generator<string, number>;
  protected pushCount(count: number): Generator<string, number>;
}

/** In brackets, a colon ends plain text only before white space. So `{a:, b: 1}` has the key `a:`. */
const END_OF_PLAIN = /[,[\]{}]|:(?![^ \t\r\n])|[ \t\n]#|$/g;
/** In brackets, a lone dash is text, as in `[cat, -]`. */
const LONE_DASH = /-[,[\]{}]/y;
const LONE_HEADER = / *[|>]/y;
/** The name of an anchor or alias ends at a colon, as in `*key: value`. */
const ANCHOR_BEFORE_COLON = /[&*][\w-]+(?=:)/y;

export class KubectlLexer extends (Lexer as unknown as typeof LexerInternals) {
  /**
   * kubectl does not mind how the lines within quotes or brackets are indented. From the offset `strictFrom` on this
   * lexer does, as the package's own would.
   */
  constructor(private readonly strictFrom = Infinity) {
    super();
  }

  protected override parseFlowCollection(): LexerStep {
    return this.atAnyIndent(super.parseFlowCollection());
  }

  protected override parseQuotedScalar(): LexerStep {
    return this.atAnyIndent(super.parseQuotedScalar());
  }

  protected override parsePlainScalar(): LexerStep {
    const isOurs = this.flowLevel > 0 && this.pos < this.strictFrom && this.buffer[this.pos] !== ',';
    return isOurs ? this.plainInBrackets() : super.parsePlainScalar();
  }

  protected override pushIndicators(): Generator<string, number> {
    return this.flowLevel > 0 ? this.indicatorsInBrackets() : super.pushIndicators();
  }

  private *indicatorsInBrackets(): Generator<string, number> {
    const start = this.pos;
    // The package moves past a token only when it is asked for the next.
    for (const token of super.pushIndicators()) {
      if (this.matchHere(LONE_DASH)) break;
      yield token;
    }
    return this.pos - start;
  }

  /** The `|` of a block scalar may stand right below its key. The text must still be indented further than the key. */
  protected override parseLineStart(): LexerStep {
    return this.matchHere(LONE_HEADER)
      ? this.keepingIndent(super.parseLineStart(), this.indentNext)
      : super.parseLineStart();
  }

  protected override pushUntil(ends: (char: string) => boolean): Generator<string, number> {
    const anchor = this.matchHere(ANCHOR_BEFORE_COLON);
    return anchor ? this.pushCount(anchor.length) : super.pushUntil(ends);
  }

  private atAnyIndent(step: LexerStep): LexerStep {
    return this.pos < this.strictFrom ? this.keepingIndent(step, 0) : step;
  }

  /** Runs a step with this indentation, and then goes back to the one before. */
  private *keepingIndent(step: LexerStep, indent: number): LexerStep {
    const { indentNext } = this;
    this.indentNext = indent;
    const next = yield* step;
    this.indentNext = indentNext;
    return next;
  }

  private *plainInBrackets(): LexerStep {
    // A question mark marks a key even with no space after it.
    if (this.buffer[this.pos] === '?') {
      yield* this.pushCount(1);
      return 'flow';
    }
    END_OF_PLAIN.lastIndex = this.pos + 1;
    let end = END_OF_PLAIN.exec(this.buffer)?.index ?? this.buffer.length;
    while (end > this.pos + 1 && ' \t\r\n'.includes(this.buffer.charAt(end - 1))) end--;
    yield CST.SCALAR;
    yield* this.pushCount(end - this.pos);
    return 'flow';
  }

  private matchHere(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.pos;
    return pattern.exec(this.buffer)?.[0];
  }
}
