// A pass never rests on an order of mutations that was not tried.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analysed } from '../../support/engine';
import { BARE_SPEC, pod } from '../../support/manifests';
import { mutatingAdmissionPolicy, mutatingPolicy } from '../../support/mutations';
import { resultOf, under, validatingPolicy } from '../../support/pod-policies';

const POD = pod(BARE_SPEC, { namespace: 'shop', labels: { app: 'web' } });
const has = (label: string) => `('${label}' in object.metadata.labels)`;
const forbidding = (label: string) => validatingPolicy(`!${has(label)}`);

/** It sets a label if the pod has some labels and lacks others. */
interface Labelling {
  sets: string;
  needs?: string[];
  unless?: string[];
}

const policiesOf = (all: Labelling[], ofApiServer = false) =>
  all.flatMap(({ sets, needs = [], unless = [] }, index): object[] => {
    const patch = `[JSONPatch{op: 'add', path: '/metadata/labels/${sets}', value: 'yes'}]`;
    const expression = ['true', ...needs.map(has), ...unless.map((label) => `!${has(label)}`)].join(' && ');
    const spec = { matchConditions: [{ name: 'when', expression }] };
    return ofApiServer
      ? mutatingAdmissionPolicy(patch, spec, {}, `policy-${index}`)
      : [mutatingPolicy(patch, spec, `policy-${index}`)];
  });

test.each([false, true])('a refusal in one order of many is found (API server: %s)', (ofApiServer) => {
  const plain = ['a', 'b', 'c', 'd'].map((sets) => ({ sets }));
  const between = { sets: 'bad', needs: ['a', 'c'], unless: ['b', 'd'] };
  expect(resultOf(POD, under([...policiesOf([...plain, between], ofApiServer), forbidding('bad')]))).toBe('unknown');
  expect(resultOf(POD, under([...policiesOf(plain, ofApiServer), forbidding('bad')]))).toBe('pass');
});

test('too many orders leave the workload unchecked, and the note says so', () => {
  const many = policiesOf('abcdefghijkl'.split('').map((sets) => ({ sets })));
  expect(analysed(POD, under(many)).findings).toMatchObject([
    { rule: 'policy-unsupported', message: expect.stringContaining('too many orders') },
  ]);
});

test('the result is that of all permutations, or unknown where they differ', () => {
  const label = fc.constantFrom('a', 'b', 'c');
  const some = fc.array(label, { maxLength: 1 });
  const labellings = fc.array(fc.record({ sets: label, needs: some, unless: some }), { minLength: 2, maxLength: 5 });
  const resultsOf = (left: Required<Labelling>[], labels: string[]): string[] =>
    left.length === 0
      ? [labels.includes('a') ? 'fail' : 'pass']
      : left.flatMap(({ sets, needs, unless }, index) => {
          const acts = needs.every((one) => labels.includes(one)) && !unless.some((one) => labels.includes(one));
          return resultsOf(left.toSpliced(index, 1), acts ? [...labels, sets] : labels);
        });
  fc.assert(
    fc.property(labellings, (all) => {
      const [only, other] = new Set(resultsOf(all, []));
      expect(resultOf(POD, under([...policiesOf(all), forbidding('a')]))).toBe(other ? 'unknown' : only);
    }),
    { seed: 24, numRuns: 150 },
  );
});
