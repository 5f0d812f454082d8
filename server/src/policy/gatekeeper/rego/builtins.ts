// The functions of Rego that a compiled module leaves to its host. None reaches the network, the clock or the environment.
import { allocateText, spend } from '../../../expressions/bounded';
import { findMatches, replaceByTemplate } from '../../../expressions/regexp';
import { parseQuantity } from '../../../kubernetes/quantity';
import { Unknown } from '../../../kubernetes/tristate';
import { UNANSWERED } from './source';
import { asText, itemsOf, type RegoValue } from './terms';

/** Gives nothing for arguments of the wrong type, which leaves the call undefined as it is in Gatekeeper. */
type Builtin = (...args: RegoValue[]) => RegoValue | undefined;

/** The amounts that OPA and Kubernetes read alike. */
const SHARED_UNITS = /^[\d.]+(?:[mk]|Ki|[MGT]i?)?$/;

const BUILTINS: Readonly<Record<string, Builtin>> = {
  sprintf,
  'strings.any_prefix_match': anyPair((text, prefix) => text.startsWith(prefix)),
  'strings.any_suffix_match': anyPair((text, suffix) => text.endsWith(suffix)),
  'strings.count': ofTexts((text, part) => (part ? text.split(part).length - 1 : notFor('strings.count'))),
  'regex.find_n': (pattern, text, count) =>
    typeof count === 'number'
      ? ofTexts((a, b) => findMatches(a, b, count < 0 ? Infinity : count))(pattern, text)
      : undefined,
  'regex.replace': ofTexts((text, pattern, template) => replaceByTemplate(pattern, text, template)),
  'units.parse': ofTexts(
    (text) => (SHARED_UNITS.test(text) ? parseQuantity(text) : undefined) ?? notFor('units.parse'),
  ),
  trace: () => true,
};

/** Throws an `Unknown` for a function that Podmit does not have. */
export function callBuiltin(name: string, args: readonly RegoValue[]): RegoValue | undefined {
  if (Object.hasOwn(BUILTINS, name)) return BUILTINS[name]?.(...args);
  throw new Unknown(UNANSWERED[name] ?? `Podmit does not have the Rego function ${name}`);
}

function notFor(name: string): never {
  throw new Unknown(`Podmit does not have the Rego function ${name} for these arguments`);
}

function areTexts(terms: readonly RegoValue[]): terms is readonly string[] {
  return terms.every((term) => typeof term === 'string');
}

function ofTexts(work: (...texts: string[]) => RegoValue): Builtin {
  return (...args) => (areTexts(args) ? work(...args) : undefined);
}

/** Each side is a string, or a collection of strings. */
function anyPair(test: (text: string, part: string) => boolean): Builtin {
  return (left, right) => {
    const [texts, parts] = [itemsOf(left) ?? [left], itemsOf(right) ?? [right]];
    if (!areTexts(texts) || !areTexts(parts)) return undefined;
    spend(texts.length * parts.length);
    return texts.some((text) => parts.some((part) => test(text, part)));
  };
}

/** Go's, for the verbs that messages use. OPA hands it a value that is no number as a string. */
function sprintf(format: RegoValue, values: RegoValue): RegoValue | undefined {
  if (typeof format !== 'string' || !Array.isArray(values)) return undefined;
  const left = [...(values as readonly RegoValue[])];
  const described = (value: RegoValue): string => {
    const numeric = Number.isInteger(value) ? 'int' : 'float64';
    return `${typeof value === 'number' ? numeric : 'string'}=${asText(value)}`;
  };
  const text = format.replace(/%([^a-z%]*)([a-z%])/gi, (_, flags: string, verb: string) => {
    if (verb === '%') return '%';
    const value = left.shift();
    if (value === undefined) return `%!${verb}(MISSING)`;
    const isNumber = typeof value === 'number';
    if (verb === 'f' && isNumber && !Number.isInteger(value) && /^(?:\.\d)?$/.test(flags))
      return value.toFixed(flags ? Number(flags.slice(1)) : 6);
    if (!/^\+?v$|^[sdf]$/.test(flags + verb) && (flags + verb !== 'q' || isNumber)) return notFor('sprintf');
    if (verb === 'q') return JSON.stringify(asText(value));
    const fits = verb === 'v' || (verb === 's' && !isNumber) || (verb === 'd' && Number.isInteger(value));
    return fits ? asText(value) : `%!${verb}(${described(value)})`;
  });
  allocateText(text.length);
  return left.length > 0 ? `${text}%!(EXTRA ${left.map(described).join(', ')})` : text;
}
