// Each way to make an expression run for hours, or fill the memory, meets a limit.
import { afterEach, describe, expect, test, vi } from 'vitest';
import { OverLimit, runBounded, spend } from '../../../server/src/expressions/bounded';
import { evaluate, toCel } from '../../../server/src/expressions/cel';
import { evaluateConditions } from '../../../server/src/expressions/conditions';
import { substitute } from '../../../server/src/expressions/jmespath';
import { asValue } from '../../../server/src/yaml/data';

const DATA = {
  env: Array.from({ length: 300 }, (_, index) => ({ name: `V${index % 299}` })),
  long: 'a'.repeat(200_000),
  many: Array.from({ length: 100_000 }, () => 'a'),
};
const variables = { object: toCel(DATA, []) };
const cel = (expression: string) =>
  evaluate(asValue({ expression }).get('expression'), { variables, host: { resource: () => undefined } });
const doubled = (first: string, step: string, use: string) =>
  `cel.bind(a, ${first}, ${`cel.bind(a, ${step}, `.repeat(40)}${use}${')'.repeat(41)}`;

afterEach(() => vi.restoreAllMocks());

describe('CEL', () => {
  test.each([
    'object.env.filter(a, object.env.filter(b, a.name == b.name).size() > 1).size() == 2',
    'object.env.all(a, object.env.all(b, size(object.many) > 0 && object.env != []))',
    'object.env.all(a, object.env.all(b, b.name.matches("^V[0-9]+$")))',
    `object.many.all(a, !(a in ${JSON.stringify(DATA.env.map(({ name }) => name))}))`,
    'object.many.all(a, a == "a") && object.long.matches("^a+$")',
  ])('what the API server allows is evaluated: case %#', (expression) => {
    expect(cel(expression)).toBe(true);
  });

  test.each([
    ['loops', 'object.env.all(a, object.env.all(b, object.env.all(c, true)))'],
    ['loops before a true alternative', 'object.many.all(a, object.many.all(b, true)) || true'],
    ['a doubled text', doubled('"a"', 'a + a', 'a == ""')],
    ['a doubled list', doubled('[1]', 'a + a', 'a == []')],
    ['doubled bytes', doubled('b"a"', 'a + a', 'size(a) == 0')],
    ['a comparison of shared lists', doubled('dyn([1])', 'dyn([a, a])', '[a, 1] == [a, 2]')],
    ['flattening shared lists', doubled('dyn([1])', 'dyn([a, a])', 'a.flatten(50) == []')],
    ['printing shared lists', doubled('dyn([1])', 'dyn([a, a])', '"%s".format([a]) == ""')],
    ['a range', 'size(lists.range(4000000000)) == 0'],
    ['replace', 'object.long.replace("a", object.long) == ""'],
    ['join', 'object.many.join(object.long) == ""'],
    ['a search', '(object.long + object.long).lastIndexOf(object.long + "b") == 0'],
    ['distinct', 'size(lists.range(100000).distinct()) == 0'],
    ['membership', 'object.many.all(a, !("b" in object.many))'],
    ['a regular expression', 'object.long.matches("(a{1,40}){1,25}(a{1,40}){1,25}b")'],
  ])('%s', (_, expression) => {
    expect(() => cel(expression)).toThrow(OverLimit);
  });
});

describe('JMESPath', () => {
  const SHARED = `env[0]${' | [@, @]'.repeat(40)}`;
  test.each([
    ['shared lists as a result', SHARED],
    ['printing shared lists', `length(to_string(${SHARED}))`],
    ['a comparison of shared lists', `(${SHARED}) == (${SHARED})`],
    ['a doubled list', `length(many${' | [@, @][]'.repeat(40)})`],
    ['a doubled text', `length(long${" | join('', [@, @])".repeat(40)})`],
    ['projections', 'length(many[?$.many[?@ == `1`]])'],
    ['join', 'join(long, many)'],
    ['replace', "replace_all(long, 'a', long)"],
    ['a replacement of matches', "regex_replace_all('a', long, long)"],
    ['a wildcard', "pattern_match(join('', ['*', long, 'b']), join('', [long, long]))"],
  ])('%s', (_, expression) => {
    expect(() => substitute(`{{ ${expression} }}`, DATA)).toThrow(OverLimit);
  });

  test('variables that multiply in a text', () => {
    expect(() => substitute('a{{ again }}', { again: '{{ again }}'.repeat(10) })).toThrow(OverLimit);
  });

  test('an operator on two long lists', () => {
    const condition = asValue({ key: '{{ many }}', operator: 'AnyIn', value: Array(1000).fill('b') });
    expect(evaluateConditions(condition, DATA).truth).toBeInstanceOf(OverLimit);
  });
});

test('no limit reads the clock', () => {
  const clocks = [vi.spyOn(performance, 'now'), vi.spyOn(Date, 'now')];
  expect(cel('object.env.all(a, object.env.exists(b, a == b))')).toBe(true);
  for (const clock of clocks) expect(clock).not.toHaveBeenCalled();
});

test('a regular expression costs the same when it has been compiled before', () => {
  const stepsLeftAfter = () => {
    let left = 0;
    runBounded(() => {
      cel('"a".matches("^(only|here){1,9}$")');
      for (; ; left++) spend(1);
    }, 0.001);
    return left;
  };
  const first = stepsLeftAfter();
  expect([first > 0, stepsLeftAfter()]).toEqual([true, first]);
});
