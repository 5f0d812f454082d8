// Reads the fields of a policy. Verification uses the values, and linting collects the problems that were met on the way.
import { LEFT_OUT } from '../expressions/masked';
import type { Violation } from '../findings/finding';
import { unsupported } from '../images/outcome';
import { type Requirement, settled } from '../images/requirement';
import { isUnknown, orUnknown, Unknown, withField } from '../kubernetes/tristate';
import { isMasked } from '../util/mask';
import type { Span } from '../yaml/span';
import type { Value } from '../yaml/value';
import type { PolicyResources } from './resources';

/** The cluster would refuse this, or could never pass an image with it. */
export class InvalidPolicy extends Unknown {
  readonly isMissing: boolean;
  readonly span: Span;

  constructor(
    why: string,
    field: Value,
    /** By default it is an error with no fix, and counts as missing if its field is unset. */
    readonly finding: Partial<Pick<Violation, 'missing' | 'mode' | 'proposals' | 'span'>> = {},
  ) {
    super(why, field);
    this.isMissing = finding.missing ?? field.isUnset;
    this.span = finding.span ?? field.focus;
  }
}

/** Kyverno before 1.19 differs here. `why` says what holds there. It stops nothing, since Podmit follows 1.19. */
export class NeedsNewKyverno extends Unknown {}

/** The value comes later, from a template or a variable. There is nothing to tell the policy's author. */
export class Templated extends Unknown {}

/** What linting finds besides the unknowns that it reports to its reader. */
export interface LintResult {
  /** It lacks so much that it can only be a patch, or is still being written. */
  readonly fragment?: boolean;
  /** Completes "Podmit does not evaluate". */
  readonly unevaluated?: string;
}

/** Where a policy says that it only audits, and what an outage does. Either field may be absent. */
export interface AuditFields {
  readonly action: Value;
  readonly failurePolicy: Value;
}

/** How a reader evaluates the expressions in a policy. Each function may throw an `Unknown`. */
export interface Languages {
  /** The text with its variables replaced. */
  readonly expand?: (text: string) => string;
  /** The text that a field's CEL expression gives. */
  readonly compute?: (expression: Value, reader: PolicyReader) => string;
  readonly regExp: (pattern: string, field: Value) => (text: string) => boolean;
}

/** What Flux and envsubst replace before Kyverno sees the policy. */
const SUBSTITUTION = /\$\{\w[^}]*\}/;

export class PolicyReader {
  constructor(
    readonly project: PolicyResources,
    private readonly languages: Languages,
    /** Called for every problem, including those that do not stop the reading. */
    readonly report: (unknown: Unknown) => void = () => {},
  ) {}

  reportingOnly(test: (unknown: Unknown) => boolean): PolicyReader {
    return new PolicyReader(this.project, this.languages, (unknown) => test(unknown) && this.report(unknown));
  }

  /** Confines an `Unknown` to one part of the policy. */
  attempt<T>(read: () => T): T | Unknown {
    const result = orUnknown(read);
    if (isUnknown(result)) this.report(result);
    return result;
  }

  /** Empty when the field is unset, as in Go. */
  text(field: Value): string {
    if (field.isUnset) return '';
    const text = written(field).string;
    if (text === undefined) throw new InvalidPolicy(`${nameOf(field)} must be a string`, field);
    return this.at(field, () => this.languages.expand?.(text) ?? text);
  }

  texts(list: Value): string[] {
    return this.items(list).map((item) => this.text(item));
  }

  textMap(map: Value): Record<string, string> {
    return Object.fromEntries(written(map).entries.map(([key, value]) => [key, this.text(value)]));
  }

  /** A text that is given either as it is or as an expression. */
  textOrExpression(field: Value, expression: Value): string {
    const { compute } = this.languages;
    return expression.isUnset || !compute ? this.text(field) : compute(written(expression), this);
  }

  items(list: Value): Value[] {
    if (written(list).isSet && list.kind !== 'list') throw new InvalidPolicy(`${nameOf(list)} must be a list`, list);
    return list.items;
  }

  flag(field: Value, fallback = false): boolean {
    if (written(field).isUnset) return fallback;
    if (field.boolean === undefined)
      throw new InvalidPolicy(`${nameOf(field)} must be true or false, without quotes`, field);
    return field.boolean;
  }

  /** Nothing when the field is unset. */
  choice<const T extends string>(field: Value, choices: readonly T[]): T | undefined {
    const text = this.text(field);
    const choice = choices.find((candidate) => candidate === text);
    if (text && !choice) throw new InvalidPolicy(`${nameOf(field)} must be one of ${choices.join(', ')}`, field);
    return choice;
  }

  /** Nothing when the field is unset. */
  regExp(field: Value): ((text: string) => boolean) | undefined {
    const pattern = this.text(field);
    return pattern ? this.at(field, () => this.languages.regExp(pattern, field)) : undefined;
  }

  private at<T>(field: Value, work: () => T): T {
    const result = orUnknown(work);
    if (isUnknown(result)) throw result instanceof Templated ? result : withField(result, field);
    return result;
  }
}

/** A part of a policy for images that cannot be read leaves only its own outcome unknown. */
export function orUnsupported(reader: PolicyReader, read: () => Requirement): Requirement {
  const requirement = reader.attempt(read);
  return isUnknown(requirement) ? settled(unsupported(requirement)) : requirement;
}

/** The field, unless something else will write it or a snapshot has masked it. */
export function written(field: Value): Value {
  if (field.kind === 'unknown' || SUBSTITUTION.test(field.string ?? '')) {
    throw new Templated('a template writes part of the policy', field);
  }
  if (isMasked(field.string ?? '')) throw new Unknown(LEFT_OUT, field);
  return field;
}

export function nameOf(field: Value): string {
  return typeof field.step === 'number' && field.parent ? `each item of ${nameOf(field.parent)}` : String(field.step);
}
