// The order in which mutations run. That of the engines is fixed, and so is that of Gatekeeper's mutators and of one
// policy's rules. That of other policies is not, so several orders are tried.
import { isDeepStrictEqual } from 'node:util';
import { compareTexts } from '../expressions/measures';
import { type AdmissionRequest, knownObjectIn, type Plugin } from '../kubernetes/admission-request';
import { Unknown } from '../kubernetes/tristate';
import { groupBy } from '../util/collections';
import type { PodRule } from './pod-rule';
import type { PolicyRun } from './run';

export interface Order {
  /** 0 is by name, and 1 is the reverse. Each further one moves one more of the policies that match from first to last. */
  readonly turn: number;
  /** Another order is known to give another verdict. */
  readonly isDecisive?: boolean;
}

export const BY_NAME: Order = { turn: 0 };
const REVERSE = 1;

export interface MutationPlugin {
  readonly mutate: Plugin;
  /** The other orders that make something else of the workload. For when all its requests have been through. */
  readonly otherOrders: () => Order[];
}

/** Among more policies than this, further orders are tried only if the reverse one makes a difference. */
const FEW = 4;
const MOST_ORDERS = 8;

const NO_ORDER = 'the verdict depends on the order in which the policies mutate it, and that is not fixed';

/** The rules of one policy. */
type Policy = readonly PodRule[];

export interface Mutations {
  readonly apiServer: readonly Policy[];
  readonly gatekeeper: readonly PodRule[];
  readonly webhooks: readonly Policy[];
}

/** `policies` are in the order of their names. */
export function mutationsOf(policies: readonly Policy[]): Mutations {
  const mutating = policies.map((rules) => rules.filter(({ stage }) => stage === 'mutate'));
  const phases = groupBy(
    mutating.filter(({ length }) => length > 0),
    ([first]) => first?.phase,
  );
  return {
    apiServer: phases.get('api-server') ?? [],
    gatekeeper: (phases.get('gatekeeper') ?? []).flat().sort((a, b) => compareTexts(a.id.kind, b.id.kind)),
    webhooks: phases.get(undefined) ?? [],
  };
}

/** `newRun` makes a run whose results are thrown away. */
export function mutationPlugin(
  mutations: Mutations,
  order: Order,
  run: PolicyRun,
  newRun: () => PolicyRun,
): MutationPlugin {
  const sent: (readonly [request: AdmissionRequest, mutated: AdmissionRequest])[] = [];
  return {
    mutate(request) {
      const mutated = mutateInOrder(mutations, order.turn, run, request);
      if (mutated !== request) sent.push([request, mutated]);
      if (order.isDecisive && mutated !== request) {
        const rule = run.mutations.find(({ rule: { phase } }) => phase !== 'gatekeeper')?.rule;
        doubt(run, rule ?? [...run.invoked][0], NO_ORDER, request);
      }
      return mutated;
    },
    otherOrders() {
      const turns = sent.flatMap(([request, mutated]) => turnsThatDiffer(mutations, newRun, request, mutated, run));
      return [...new Set(turns)].map((turn) => ({ turn }));
    },
  };
}

/** The request after all mutations. */
function mutateInOrder(
  { apiServer, gatekeeper, webhooks }: Mutations,
  turn: number,
  run: PolicyRun,
  request: AdmissionRequest,
): AdmissionRequest {
  let current = request;
  const left = new Map<PodRule, AdmissionRequest>();
  const apply = (rule: PodRule): void => {
    run.invoked.delete(rule);
    current = run.apply(rule, current);
    if (rule.isReinvoked && run.invoked.has(rule)) left.set(rule, current);
  };
  arranged(apiServer, turn, current).flat().forEach(apply);
  current = untilStable(gatekeeper, run, current);
  arranged(webhooks, turn, current).flat().forEach(apply);
  for (const [rule, after] of left) {
    if (after !== current) current = run.apply(rule, current);
  }
  return current;
}

function arranged(policies: readonly Policy[], turn: number, request: AdmissionRequest): readonly Policy[] {
  if (turn <= REVERSE) return turn === REVERSE ? policies.toReversed() : policies;
  const first = matching(policies, [request])[turn - REVERSE];
  const start = first ? policies.indexOf(first) : 0;
  return [...policies.slice(start), ...policies.slice(0, start)];
}

function matching(policies: readonly Policy[], requests: readonly AdmissionRequest[]): Policy[] {
  return policies.filter((rules) => rules.some((rule) => requests.some((request) => rule.match(request))));
}

/** Gatekeeper runs all its mutators again until they change nothing, and gives up after one round for each. */
function untilStable(mutators: readonly PodRule[], run: PolicyRun, request: AdmissionRequest): AdmissionRequest {
  let current = request;
  for (let round = 0; round <= mutators.length; round++) {
    const before = current;
    current = mutators.reduce((seen, rule) => run.apply(rule, seen), before);
    if (isSame(current, before)) return current;
  }
  doubt(run, run.mutations.at(-1)?.rule, "Gatekeeper's mutators keep changing the workload", request);
  return current;
}

/** Records that what a mutation makes of the request is not known after all. */
function doubt(run: PolicyRun, rule: PodRule | undefined, why: string, request: AdmissionRequest): void {
  if (rule) run.results.push({ rule, request, mode: 'enforce', violations: [], unknown: new Unknown(why) });
}

/** The other orders in which the mutations make something else of a request than `mutated`, or refuse it otherwise. */
function turnsThatDiffer(
  mutations: Mutations,
  newRun: () => PolicyRun,
  request: AdmissionRequest,
  mutated: AdmissionRequest,
  own: PolicyRun,
): number[] {
  const unordered = [mutations.apiServer, mutations.webhooks].filter(({ length }) => length > 1);
  const count = Math.max(0, ...unordered.map((policies) => matching(policies, [request, mutated]).length));
  if (count < 2) return [];
  const differs = (turn: number): boolean => {
    const run = newRun();
    const other = mutateInOrder(mutations, turn, run, request);
    return !isSame(other, mutated) || [run, own].some(refuses);
  };
  const reverse = [REVERSE].filter(differs);
  if (count === 2 || (count > FEW && reverse.length === 0)) return reverse;
  const rotations = Array.from({ length: Math.min(count, MOST_ORDERS) - 1 }, (_, index) => REVERSE + 1 + index);
  return [...reverse, ...rotations.filter(differs)];
}

function refuses({ results }: PolicyRun): boolean {
  return results.some(({ rule, violations }) => rule.stage === 'mutate' && violations.length > 0);
}

function isSame(a: AdmissionRequest, b: AdmissionRequest): boolean {
  return a === b || isDeepStrictEqual(knownObjectIn(a), knownObjectIn(b));
}
