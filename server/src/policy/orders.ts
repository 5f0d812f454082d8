// Finds every order of some policies that makes something else of a request. Orders that meet on the way are followed once.
import { type AdmissionRequest, knownObjectIn } from '../kubernetes/admission-request';
import { sortedJson } from '../util/digest';
import { weakMemo } from '../util/memo';

/** Eight policies that each change another field reach this, and so do six that add to the same list. */
const MOST_STATES = 400;

/** What one policy does to a request. */
export interface MutationStep {
  readonly request: AdmissionRequest;
  /** What it has against the request, if that is not what it had in the first order. */
  readonly objection: string;
}

interface OrderState<P> {
  readonly request: AdmissionRequest;
  readonly order: readonly P[];
  /** The policies that are placed in `order` where they did nothing. Another order may have them later instead. */
  readonly idle: ReadonlySet<P>;
  readonly objections: readonly string[];
}

/** Equal for requests with equal objects. */
export const contentKey = weakMemo((request: AdmissionRequest) => sortedJson(knownObjectIn(request) ?? null));

/** Nothing if there are too many. With `lastMatters`, orders also differ by the policy that made the last change. */
export function distinctOrders<P>(
  policies: readonly P[],
  request: AdmissionRequest,
  step: (policy: P, request: AdmissionRequest) => MutationStep,
  lastMatters: boolean,
): (readonly P[])[] | undefined {
  if (policies.length < 2) return [policies];
  const indexes = (some: Iterable<P>): number[] =>
    Array.from(some, (one) => policies.indexOf(one)).sort((a, b) => a - b);
  const outcomeOf = (state: OrderState<P>): string =>
    [state.objections.toSorted(), lastMatters && indexes(state.order.slice(-1)), contentKey(state.request)].join('|');
  const states = new Map<string, OrderState<P>>([['', { request, order: [], idle: new Set(), objections: [] }]]);
  const orders = new Map<string, readonly P[]>();

  // The loop also comes to the states that it adds.
  for (const state of states.values()) {
    if (states.size > MOST_STATES) return undefined;
    const open = policies.filter((policy) => state.idle.has(policy) || !state.order.includes(policy));
    const steps = open.map((policy) => ({ policy, ...step(policy, state.request) }));
    const acting = steps.filter((one) => one.objection || contentKey(one.request) !== contentKey(state.request));
    const resting = open.filter((policy) => !state.idle.has(policy) && !acting.some((one) => one.policy === policy));
    const order = [...state.order, ...resting];
    if (order.length === policies.length) orders.set(outcomeOf(state), order);

    for (const { policy, request: changed, objection } of acting) {
      const next = {
        request: changed,
        order: [...order.filter((one) => one !== policy), policy],
        idle: new Set([...state.idle, ...resting].filter((one) => one !== policy)),
        objections: objection ? [...state.objections, objection] : state.objections,
      };
      const key = [indexes(next.order), indexes(next.idle), outcomeOf(next)].join('|');
      if (!states.has(key)) states.set(key, next);
    }
  }
  return [...orders.values()];
}
