// How much of each resource a container or a pod asks for, as the scheduler counts it.
import { childOf, listAt, mapAt } from '../yaml/data';
import type { Data, DataMap } from '../yaml/node';
import { canonicalQuantity, EXPONENT, thousandthsOf } from './quantity';

export interface Amount {
  /** The API server rounds up to these. It is NaN for what is no quantity, so every comparison with it is false. */
  readonly thousandths: number;
  /** As in `1Mi`, `1e6` and `1M`. A sum has that of its first part. */
  readonly notation?: 'binary' | 'exponent';
}

/** By the name of the resource. */
export type Amounts = ReadonlyMap<string, Amount>;

export type Side = 'requests' | 'limits';

export function amountsIn(quantities: Data | undefined): Amounts {
  const entries = Object.entries(mapAt(quantities)).map(([name, data]): [string, Amount] => {
    // A null is stored as zero.
    const text = data === null ? '0' : typeof data === 'object' ? '' : String(data);
    const notation = text.endsWith('i') ? 'binary' : EXPONENT.test(text) ? 'exponent' : undefined;
    return [name, { thousandths: thousandthsOf(text), notation }];
  });
  return new Map(entries);
}

/** As the API server prints it. */
export function formatAmount({ thousandths, notation }: Amount): string {
  if (notation === 'binary') return canonicalQuantity(`${thousandths / 1000 / 1024}Ki`);
  return canonicalQuantity(`${thousandths}${notation === 'exponent' ? 'e-3' : 'm'}`);
}

export function toQuantities(amounts: Amounts): DataMap {
  return Object.fromEntries(Array.from(amounts, ([name, amount]) => [name, formatAmount(amount)]));
}

/** `holder` is a container, or the spec of a pod or a claim. */
export function amountsOf(holder: Data, side: Side): Amounts {
  return amountsIn(mapAt(holder, 'resources', side));
}

export function sumOf(all: readonly Amounts[]): Amounts {
  return combined(all, (a, b) => ({ ...(a.thousandths ? a : b), thousandths: a.thousandths + b.thousandths }));
}

function largestOf(all: readonly Amounts[]): Amounts {
  return combined(all, (a, b) => (b.thousandths > a.thousandths || Number.isNaN(b.thousandths) ? b : a));
}

function combined(all: readonly Amounts[], combine: (a: Amount, b: Amount) => Amount): Amounts {
  const result = new Map<string, Amount>();
  for (const [name, amount] of all.flatMap((amounts) => [...amounts])) {
    const known = result.get(name);
    result.set(name, known ? combine(known, amount) : amount);
  }
  return result;
}

/** The most that the containers need at one time. An init container runs beside only the sidecars before it. */
export function totalOfContainers(spec: DataMap, side: Side): Amounts {
  const sidecars: Amounts[] = [];
  const whileStarting = listAt(spec.initContainers).map((container) => {
    const running = sumOf([amountsOf(container, side), ...sidecars]);
    if (childOf(container, 'restartPolicy') === 'Always') sidecars.push(amountsOf(container, side));
    return running;
  });
  const once = sumOf([...listAt(spec.containers).map((container) => amountsOf(container, side)), ...sidecars]);
  return largestOf([once, ...whileStarting]);
}

/** What a pod sets for itself takes the place of its containers' total. The overhead is not in it. */
export function totalOfPod(spec: DataMap, side: Side): Amounts {
  return new Map([...totalOfContainers(spec, side), ...amountsOf(spec, side)]);
}

export function hasOwnAmounts(spec: DataMap): boolean {
  return amountsOf(spec, 'requests').size + amountsOf(spec, 'limits').size > 0;
}

export const COMPUTE = ['cpu', 'memory'];

export function qosClassOf(spec: DataMap): 'BestEffort' | 'Burstable' | 'Guaranteed' {
  const holders = hasOwnAmounts(spec) ? [spec] : [...listAt(spec.initContainers), ...listAt(spec.containers)];
  const pairs = holders.flatMap((holder) => {
    const [requests, limits] = [amountsOf(holder, 'requests'), amountsOf(holder, 'limits')];
    return COMPUTE.map((name) => [requests.get(name)?.thousandths ?? 0, limits.get(name)?.thousandths ?? 0]);
  });
  if (pairs.flat().every((amount) => amount === 0)) return 'BestEffort';
  return pairs.every(([request, limit]) => limit !== 0 && request === limit) ? 'Guaranteed' : 'Burstable';
}
