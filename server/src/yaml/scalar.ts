// Kubernetes reads scalars by neither YAML 1.1 nor 1.2, so they are typed here and not by a schema.
import type { Scalar } from './node';

const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(?:n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const RADIX_INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]+)$/i;
const INTEGER = /^[-+]?(?:0[xob].*|0[0-7]*|[1-9]\d*)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const TYPED_TAG = /^tag:yaml\.org,2002:(?:bool|int|float|null)$/;

/** The value of a scalar that has no quotes and no tag. */
export function plainScalar(text: string): Scalar | null {
  if (/^[-+\d]/.test(text)) return numberOf(text.replaceAll('_', '')) ?? text;
  if (text.startsWith('.')) return numberOf(text.replace(/(?<=\d)_(?=\d)/g, '')) ?? text;
  if (text.length > 5) return text;
  if (NULL.test(text)) return null;
  return TRUE.test(text) || (FALSE.test(text) ? false : text);
}

export function taggedScalar(text: string, tag: string): Scalar | null {
  if (tag === 'tag:yaml.org,2002:binary') return Buffer.from(text, 'base64').toString();
  return TYPED_TAG.test(tag) ? plainScalar(text) : text;
}

/** Whether the text is of the type that the tag names. Any text fits a tag that Kubernetes does not know. */
export function fitsTag(text: string, tag: string): boolean {
  const value = plainScalar(text);
  switch (tag.replace('tag:yaml.org,2002:', '!!')) {
    case '!!null':
      return value === null;
    case '!!bool':
      return typeof value === 'boolean';
    case '!!int':
      return typeof value === 'number' && INTEGER.test(text.replaceAll('_', ''));
    case '!!float':
      return typeof value === 'number';
    case '!!binary':
      return /^[A-Za-z\d+/]*={0,2}$/.test(text.replaceAll('\n', '')) && text.replaceAll('\n', '').length % 4 === 0;
    default:
      return true;
  }
}

/** JSON has no way to write these, and kubectl sends JSON. */
export function isNotFinite(text: string): boolean {
  return NOT_FINITE.test(text);
}

function numberOf(text: string): number | undefined {
  const [, sign, digits] = RADIX_INTEGER.exec(text.replace(/^0b([-+])/, '$10b')) ?? [];
  if (digits === undefined) return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) + 0 : undefined;
  const magnitude = Number(digits.replace(/^0(?=\d)/, '0o'));
  return sign === '-' ? 0 - magnitude : magnitude;
}
