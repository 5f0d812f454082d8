// Kubernetes' quantities, such as `512Mi` and `250m`.

const QUANTITY = /^([-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d+))?$/;
export const EXPONENT = /\d[eE][-+]?\d/;
const BINARY_SUFFIXES = 'KMGTPE';
/** From nano to exa. The space stands for no suffix. */
const DECIMAL_SUFFIXES = 'num kMGTPE';

export function parseQuantity(text: string): number | undefined {
  const [, amount, binary, decimal, exponent = '0'] = QUANTITY.exec(text) ?? [];
  if (amount === undefined) return undefined;
  if (binary) return Number(amount) * 1024 ** (BINARY_SUFFIXES.indexOf(binary) + 1);
  return Number(`${amount}e${decimal ? 3 * (DECIMAL_SUFFIXES.indexOf(decimal) - 3) : exponent}`);
}

/** The API server rounds up to a thousandth. NaN for what is no quantity. */
export function thousandthsOf(text: string): number {
  const exact = (parseQuantity(text) ?? NaN) * 1000;
  return Number.isInteger(exact) ? exact : Math.ceil(Number(exact.toPrecision(15)));
}

/** As the API server stores a container's resource: a whole number with the largest suffix, so `0.5` is `500m`. */
export function canonicalQuantity(text: string): string {
  const amount = parseQuantity(text);
  if (amount === undefined) return text;
  const isBinary = text.endsWith('i') && amount >= 1024 && Number.isInteger(amount);
  const base = isBinary ? 1024 : 1000;
  let whole = isBinary ? amount : thousandthsOf(text);
  let power = isBinary ? 0 : -1;
  while (whole !== 0 && whole % base === 0 && power < BINARY_SUFFIXES.length) {
    whole /= base;
    power++;
  }
  if (whole === 0 || power === 0) return String(whole);
  if (isBinary) return `${whole}${BINARY_SUFFIXES[power - 1]}i`;
  return EXPONENT.test(text) ? `${whole}e${3 * power}` : `${whole}${DECIMAL_SUFFIXES[power + 3]}`;
}
