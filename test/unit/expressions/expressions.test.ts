import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CelSyntaxError, compileCel, evaluate, toCel } from '../../../server/src/expressions/cel';
import { ExpressionFailure, substitute } from '../../../server/src/expressions/jmespath';
import { isUnknown } from '../../../server/src/kubernetes/tristate';
import { matchesWildcard } from '../../../server/src/util/wildcard';
import { readDocuments } from '../../../server/src/yaml/document';
import type { Data } from '../../../server/src/yaml/node';

const DATA = { name: 'web', field: 'name', none: null, ports: [80, 443], labels: { app: 'web', 'a.b/c': 'd' } };

describe('variables', () => {
  test.each<[string, Data]>([
    ['{{ ports }}', [80, 443]],
    ['{{name}} on {{ ports }}', 'web on [80,443]'],
    ['{{ {{ field }} }}', 'web'],
    ['{{ labels."a.b/c" }}', 'd'],
    ['{{ {n: name} }}', { n: 'web' }],
    ['{{ none }}', null],
    ["{{ absent.below || 'default' }}", 'default'],
    [String.raw`\{{ name }}`, '{{ name }}'],
    ["{{ ports[?@ > '100'] }}", []],
  ])('%s', (text, expected) => {
    expect(substitute(text, DATA)).toEqual(expected);
  });

  test.each(['{{ absent }}', '{{ length(none) }}', '{{ divide(`1`, `0`) }}', "{{ time_utc('today') }}"])(
    '%s fails, as in Kyverno',
    (text) => {
      expect(() => substitute(text, DATA)).toThrow(ExpressionFailure);
    },
  );

  test('never reach into JavaScript', () => {
    expect(() => substitute('{{ [labels.constructor] }}', DATA)).toThrow('cannot read a field named constructor');
    expect(substitute("{{ 'constructor' }}", DATA)).toBe('constructor');
  });

  test('that keep expanding come to an end', () => {
    expect(() => substitute('a{{ again }}', { again: 'b{{ again }}' })).toThrow('without end');
  });
});

describe('JMESPath', () => {
  const [NOON, LATER] = ["'2025-01-01T12:00:00Z'", "'2025-01-02T15:30:05+01:00'"];

  test.each<[string, Data]>([
    ["compare('a', 'b')", -1],
    ["equal_fold('Web', name)", true],
    ['to_upper(name)', 'WEB'],
    ["to_boolean('False')", false],
    ["trim('--a-b-', '-')", 'a-b'],
    ["trim('---', '-')", ''],
    ["trim_prefix('v1v', 'v')", '1v'],
    ['truncate(name, `2`)', 'we'],
    ["split('a:b', ':')", ['a', 'b']],
    ["replace('aaa', 'a', 'b', `2`)", 'bba'],
    ["replace_all('a.a', '.', '$&')", 'a$&a'],
    ["pattern_match('w?*', name)", true],
    ['label_match(`{"app": "web"}`, labels)', true],
    ['label_match(`{"app": "db"}`, labels)', false],
    ["regex_match('^4', ports[1])", true],
    ["regex_replace_all('(?P<first>.)(.)', 'abcd', '$2$first')", 'badc'],
    ["regex_replace_all_literal('(b)', 'abc', '$1')", 'a$1c'],
    ["semver_compare('1.4.0', '>=1.2.0 <2.0.0')", true],
    ["semver_compare('2.0.0', '<2.0.0 || >3.0.0')", false],
    ['base64_decode(base64_encode(name))', 'web'],
    [`parse_json('{"a": 1}').a`, 1],
    ['lookup(ports, `1`)', 443],
    ["items(labels, 'k', 'v')[0]", { k: 'a.b/c', v: 'd' }],
    ['modulo(add(multiply(ports[0], `2`), `3`), `10`)', 3],
    [`time_diff(${NOON}, ${LATER})`, '26h30m5s'],
    [`time_since('', ${LATER}, ${NOON})`, '-26h30m5s'],
    [`time_add(${NOON}, '90m')`, '2025-01-01T13:30:00Z'],
    [`time_after(${LATER}, ${NOON})`, true],
    [`time_between(${LATER}, ${NOON}, time_now_utc())`, true],
  ])('%s', (expression, expected) => {
    expect(substitute(`{{ ${expression} }}`, DATA)).toEqual(expected);
  });

  test("a function of the library's that Kyverno lacks is named, but not one within a string", () => {
    expect(() => substitute('{{ upper(name) }}', DATA)).toThrow('does not have the function upper');
    expect(substitute("{{ 'upper(x)' }}", DATA)).toBe('upper(x)');
  });
});

describe('CEL', () => {
  const run = (expression: string) =>
    evaluate(readDocuments(JSON.stringify({ expression }))[0]!.root.get('expression'), {
      variables: { object: toCel(DATA) },
      host: { resource: () => null },
    });

  test.each([
    'object.ports[0] + 1 == 81 && object.ports.sum() == 523',
    '"a.b/c" in object.labels && !has(object.labels.tier)',
    'has([object][0].labels) && !has([object][0].spec)',
    'object.name.matches("(?i)^W") && matches("has(x)", "s")',
    '[[1], [1, 2]].flatten().distinct() == [1, 2]',
    '"a/b/c".split("/") == ["a", "b", "c"] && "a/b/c".split("/", 2) == ["a", "b/c"] && "a".split("/", 0) == []',
    'object.name.replace("w", "$&") == "$&eb"',
    'image("nginx").registry() == "index.docker.io" && image("nginx").repository() == "library/nginx"',
    'image("a.test/b:1").identifier() == "1" && !isImage("A B")',
    'json.unmarshal(string(base64.decode("eyJhIjoiYiJ9"))).a == "b"',
    'time.now() - timestamp("2020-01-01T00:00:00Z") > duration("24h")',
    'cel.bind(n, object.name, n + n) == "webweb"',
    '["10.0.0.1"].all(ip, cidr("10.0.0.0/8").containsIP(ip)) && !cidr("::/0").containsIP("10.0.0.1")',
    'string(cidr("2001:DB8::1/32").masked()) == "2001:db8::/32" && !isIP("::ffff:10.0.0.1")',
    '!format.dns1123Label().validate(object.name).hasValue() && format.date().validate("2023-02-29").hasValue()',
    '["a"].all(format, "%s".format([format]) == "a") && !format.named("email").hasValue()',
  ])('%s', (expression) => {
    expect(run(expression)).toBe(true);
  });

  test('a function that is not there is named', () => {
    expect(() => run('math.ceil(1.5) == 2.0')).toThrow('does not have the function ceil');
  });

  test.each([
    ['size(object', true],
    ['object.name ==', true],
    ['Other{name: "a"}.name == "a"', false],
    ['[?object.?name] == ["web"]', false],
  ])('%s does not parse, and whether the cluster would refuse it too is %s', (expression, invalid) => {
    const compiled = compileCel(expression);
    expect([isUnknown(compiled), compiled instanceof CelSyntaxError]).toEqual([true, invalid]);
  });

  test('a regular expression that would backtrack for ever is answered', () => {
    expect(run(`"${'a'.repeat(100)}!".matches("^(a+)+$")`)).toBe(false);
  });

  test('a text that has been doubled beyond reason is not taken apart', () => {
    expect(() => run(`cel.bind(a, "a", ${'cel.bind(a, a + a, '.repeat(28)}a.split("")${')'.repeat(29)}`)).toThrow(
      'more memory',
    );
  });

  test('an expression that would run for hours is stopped, and the next one runs', () => {
    const digits = JSON.stringify([...Array(40).keys()]);
    expect(() => run(`${`${digits}.all(n, `.repeat(8)}n >= 0${')'.repeat(8)}`)).toThrow('more work');
    expect(run('true')).toBe(true);
  });
});

test('wildcards agree with a regular expression', () => {
  const texts = (characters: string) => fc.string({ unit: fc.constantFrom(...characters.split('')), maxLength: 7 });
  fc.assert(
    fc.property(texts('ab/*?'), texts('ab/*'), (pattern, text) => {
      const expected = new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`).test(text);
      expect(matchesWildcard(pattern, text)).toBe(expected);
    }),
  );
});
