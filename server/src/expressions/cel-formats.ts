// Kubernetes' CEL library of named formats, as in `format.dns1123Label().validate(name)`.
import { Optional } from '@marcbachmann/cel-js';
import { type CelFunctions, isUrl, type Library } from './cel-libraries';

type TextTest = (text: string) => boolean;

class NamedFormat {
  constructor(
    readonly name: string,
    readonly accepts: TextTest,
  ) {}
}

export const FORMAT_TYPES = { NamedFormat };

const MAX_LABEL = 63;
const MAX_SUBDOMAIN = 253;
const LABEL = /^[a-z\d](?:[a-z\d-]*[a-z\d])?$/;
const NAME = /^[a-z\d](?:[\w.-]*[a-z\d])?$/i;
const UUID = /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i;
const TIME = /^(?:[01]\d|2[0-3])(?::[0-5]\d){2}(?:.\d+)?(?:z|[+-]\d\d:\d\d)$/;

const isLabel: TextTest = (text) => text.length <= MAX_LABEL && LABEL.test(text);
const isHostLabel: TextTest = (text) => isLabel(text) && /^[a-z]/.test(text);
const isName: TextTest = (text) => text.length <= MAX_LABEL && NAME.test(text);

/** Unlike in DNS, a part may be longer than a label. */
const isSubdomain: TextTest = (text) =>
  text.length <= MAX_SUBDOMAIN && text.split('.').every((part) => LABEL.test(part));

const TESTS: Readonly<Record<string, TextTest>> = {
  dns1123Label: isLabel,
  dns1123Subdomain: isSubdomain,
  dns1035Label: isHostLabel,
  dns1123LabelPrefix: asPrefix(isLabel),
  dns1123SubdomainPrefix: asPrefix(isSubdomain),
  dns1035LabelPrefix: asPrefix(isHostLabel),
  qualifiedName: isQualifiedName,
  labelValue: (text) => text === '' || isName(text),
  uri: isUrl,
  uuid: (text) => UUID.test(text),
  byte: (text) => text.length % 4 === 0 && /^[a-z\d+/]+={0,2}$/i.test(text),
  date: isDate,
  datetime: isDateTime,
};

const FORMATS = Object.entries(TESTS).map(([name, accepts]) => new NamedFormat(name, accepts));

export const NAMED_FORMATS: CelFunctions = {
  ...Object.fromEntries(FORMATS.map((format) => [`Library.${format.name}(): NamedFormat`, () => format])),
  'Library.named(string): dyn': (_: Library, wanted: string) =>
    Optional.of(FORMATS.find(({ name }) => name === wanted)),
  // The reason is Podmit's own, where the API server gives one or more in its words.
  'NamedFormat.validate(string): dyn': ({ name, accepts }: NamedFormat, text: string) =>
    Optional.of(accepts(text) ? undefined : [`does not have the format ${name}`]),
};

/** A prefix may end in a dash. Kubernetes puts a letter in place of that and of the character before it. */
function asPrefix(accepts: TextTest): TextTest {
  return (text) => accepts(text.length > 1 && text.endsWith('-') ? `${text.slice(0, -2)}a` : text);
}

function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/');
  return isName(text.slice(slash + 1)) && (slash < 0 || isSubdomain(text.slice(0, slash)));
}

/** JavaScript carries a day that the month lacks over into the next. */
function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).getUTCDate() === Number(text.slice(-2));
}

function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t', 2);
  return isDate(date) && TIME.test(time);
}
