import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Lookup } from '../../../server/src/registry/lookup';
import { hang } from '../../support/registry';
import { failure } from '../../support/registry/inspect';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const lookupOf = (timeoutMs: number) => new Lookup({ network: 'when-stale', timeoutMs }, Date.now);
const taking = (ms: number) => () => new Promise((resolve) => setTimeout(resolve, ms));

it('spends no time while it waits in a queue, or for the next question', async () => {
  const lookup = lookupOf(1000);
  await vi.advanceTimersByTimeAsync(5000);
  await Promise.all([lookup.waitFor('registry', taking(300)), vi.advanceTimersByTimeAsync(5000)]);
  expect(lookup.remainingMs).toBe(700);
  expect(vi.getTimerCount()).toBe(0);
});

it('spends time once on requests that overlap', async () => {
  const lookup = lookupOf(1000);
  await Promise.all([
    lookup.waitFor('a', taking(300)),
    lookup.waitFor('b', taking(400)),
    vi.advanceTimersByTimeAsync(400),
  ]);
  expect(lookup.remainingMs).toBe(600);
});

it('has one deadline for all requests, and names who missed it', async () => {
  const lookup = lookupOf(1000);
  const result = failure(lookup.waitFor('registry', taking(600)).then(() => lookup.waitFor('token service', hang)));
  await vi.advanceTimersByTimeAsync(1000);
  expect(await result).toMatch(/^timeout: token service did not answer within 1 s/);
});

it('takes a deadline beyond the range of a timer', async () => {
  const lookup = lookupOf(Infinity);
  await Promise.all([lookup.waitFor('registry', taking(1000)), vi.advanceTimersByTimeAsync(1000)]);
  expect(lookup.signal.aborted).toBe(false);
});
