// The order in which mutations run. That of the engines is fixed, and so is that of Gatekeeper's mutators and of one
// policy's rules. That of other policies is not, so each order that gives another result is tried.
import { compareTexts } from '../expressions/measures';
import type { AdmissionRequest, Plugin } from '../kubernetes/admission-request';
import { Unknown } from '../kubernetes/tristate';
import { groupBy } from '../util/collections';
import { contentKey, distinctOrders, type MutationStep } from './orders';
import type { PodRule } from './pod-rule';
import type { PolicyRun, RuleResult } from './run';

export interface Order {
  /** For each of the workload's requests in turn. Those that it leaves out are mutated in the order of the names. */
  readonly requests?: readonly Mutations[];
  /** Another order is known to give another verdict, or there are too many orders to try. */
  readonly doubt?: keyof typeof DOUBTS;
}

export interface MutationPlugin {
  readonly mutate: Plugin;
  /**
   * The other orders that make something else of a request which this order leaves out, or nothing if they are too many.
   * For when all the workload's requests have been through.
   */
  readonly otherOrders: () => Order[] | undefined;
}

const DOUBTS = {
  decisive: 'the verdict depends on the order in which the policies mutate it, and that is not fixed',
  untried: 'the policies mutate it in no fixed order, and there are too many orders to try',
};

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
  { requests: chosen = [], doubt: why }: Order,
  run: PolicyRun,
  newRun: () => PolicyRun,
): MutationPlugin {
  const sent: MutatedRequest[] = [];
  return {
    mutate(request) {
      const before = run.results.length;
      const mutated = mutateInOrder(chosen[sent.length] ?? mutations, run, request);
      sent.push({ request, mutated, results: run.results.slice(before) });
      if (why && mutated !== request) {
        const rule = run.mutations.find(({ rule: { phase } }) => phase !== 'gatekeeper')?.rule;
        doubt(run, rule ?? [...run.invoked][0], DOUBTS[why], request);
      }
      return mutated;
    },
    otherOrders() {
      const orders: Order[] = [];
      for (const [index, one] of sent.entries()) {
        // Where no policy changes the request, each sees the same in any order.
        const others = index < chosen.length || one.mutated === one.request ? [] : reordered(mutations, one, newRun);
        if (!others) return undefined;
        const earlier = Array.from({ length: index }, (_, at) => chosen[at] ?? mutations);
        orders.push(...others.map((other) => ({ requests: [...earlier, other] })));
      }
      return orders;
    },
  };
}

interface MutatedRequest {
  readonly request: AdmissionRequest;
  readonly mutated: AdmissionRequest;
  readonly results: readonly RuleResult[];
}

/** The request after all mutations. */
function mutateInOrder(
  { apiServer, gatekeeper, webhooks }: Mutations,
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
  apiServer.flat().forEach(apply);
  current = untilStable(gatekeeper, run, current);
  webhooks.flat().forEach(apply);
  for (const [rule, after] of left) {
    if (after !== current) current = run.apply(rule, current);
  }
  return current;
}

/** Gatekeeper runs all its mutators again until they change nothing, and gives up after one round for each. */
function untilStable(mutators: readonly PodRule[], run: PolicyRun, request: AdmissionRequest): AdmissionRequest {
  let current = request;
  for (let round = 0; round <= mutators.length; round++) {
    const before = current;
    current = mutators.reduce((seen, rule) => run.apply(rule, seen), before);
    if (current === before || contentKey(current) === contentKey(before)) return current;
  }
  doubt(run, run.mutations.at(-1)?.rule, "Gatekeeper's mutators keep changing the workload", request);
  return current;
}

/** Records that what a mutation makes of the request is not known after all. */
function doubt(run: PolicyRun, rule: PodRule | undefined, why: string, request: AdmissionRequest): void {
  if (rule) run.results.push({ rule, request, mode: 'enforce', violations: [], unknown: new Unknown(why) });
}

/** The other orders in which the mutations make something else of a request, or refuse it otherwise. Nothing if too many. */
function reordered(mutations: Mutations, first: MutatedRequest, newRun: () => PolicyRun): Mutations[] | undefined {
  const { request, results } = first;
  const step = (policy: Policy, given: AdmissionRequest): MutationStep => {
    const run = newRun();
    const changed = policy.reduce((seen, rule) => run.apply(rule, seen), given);
    const objections = objectionsIn(run.results);
    const isAsBefore = objections === objectionsIn(results.filter(({ rule }) => policy.includes(rule)));
    return { request: changed, objection: isAsBefore ? '' : `${policy[0]?.label}: ${objections}` };
  };
  // A policy is run again only if a change comes after it.
  const isAnyReinvoked = mutations.apiServer.flat().some(({ isReinvoked }) => isReinvoked);
  const ofApiServer = distinctOrders(mutations.apiServer, request, step, isAnyReinvoked);
  if (!ofApiServer) return undefined;

  const candidates: Mutations[] = [];
  for (const apiServer of ofApiServer) {
    const run = newRun();
    const changed = apiServer.flat().reduce((seen, rule) => run.apply(rule, seen), request);
    const ofWebhooks = distinctOrders(mutations.webhooks, untilStable(mutations.gatekeeper, run, changed), step, false);
    if (!ofWebhooks) return undefined;
    candidates.push(...ofWebhooks.map((webhooks) => ({ ...mutations, apiServer, webhooks })));
  }
  // The first order is like one of them.
  if (candidates.length === 1) return [];
  const outcomes = new Map(
    candidates.map((candidate) => {
      const run = newRun();
      const mutated = mutateInOrder(candidate, run, request);
      return [objectionsIn(run.results) + contentKey(mutated), candidate];
    }),
  );
  outcomes.delete(objectionsIn(results) + contentKey(first.mutated));
  return [...outcomes.values()];
}

/** Which rules refuse a request, and which have no result. */
function objectionsIn(results: readonly RuleResult[]): string {
  const each = results.map(({ rule, unknown }) => `${rule.label} ${unknown ? 'unknown' : 'fails'}`);
  return [...new Set(each)].sort().join();
}
