// The server compiles the policies again each time that one is saved.
import v8 from 'node:v8';
import vm from 'node:vm';
import { expect, test } from 'vitest';
import { analysed, textOf } from '../../support/engine';
import { denying, house, under, validatingPolicy } from '../../support/pod-policies';
import { condition, podOf } from '../../support/policy-builders';

v8.setFlagsFromString('--expose-gc');
const collectGarbage = vm.runInNewContext('gc') as () => void;

const VERSIONS = 20;
const FILE_BYTES = 500_000;

const denyingIf = (key: string) => house({ validate: denying(condition(`{{ ${key} }}`, 'Equals', true)) });

function usedBytes(): number {
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

test.each([
  ['CEL', (n: number) => validatingPolicy(`object.metadata.name != "version-${n}"`)],
  ['broken CEL', (n: number) => validatingPolicy(`object.metadata.name ${n} (`)],
  ['a regular expression', (n: number) => validatingPolicy(`object.metadata.name.matches("the-version-number-${n}")`)],
  ['JMESPath', (n: number) => denyingIf(`request.object.metadata.name == 'version-${n}'`)],
  ['broken JMESPath', (n: number) => denyingIf(`request.object.metadata.name ${n} (`)],
])('the caches keep no earlier version of a policy with %s', (_, policyOf) => {
  const save = (version: number) => {
    const text = `${textOf(policyOf(version))}\n# ${'x'.repeat(FILE_BYTES)}\n`;
    const context = under(text);
    analysed(text, context);
    analysed(podOf('web:1'), context);
  };
  save(0);
  const before = usedBytes();
  for (let version = 1; version <= VERSIONS; version++) save(version);
  expect(usedBytes() - before).toBeLessThan((VERSIONS * FILE_BYTES) / 2);
});
