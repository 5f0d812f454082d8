// A verdict depends on what a rule does to a workload: not on its wording, and not on what was checked before.
import { describe, expect, test, vi } from 'vitest';
import { runBounded } from '../../../server/src/expressions/bounded';
import { ImageVerifier } from '../../../server/src/images/verifier';
import { createInspector } from '../../../server/src/signatures/inspector';
import { analysed } from '../../support/engine';
import { folder } from '../../support/folder';
import { BARE_SPEC, pod } from '../../support/manifests';
import { mutatingPolicy } from '../../support/mutations';
import {
  admissionPolicy,
  denying,
  house,
  inContainers,
  inSpec,
  merging,
  patching,
  resultOf,
  under,
} from '../../support/pod-policies';
import { compiled } from '../../support/policy';
import { by, clusterPolicy, condition, imagePolicy, keyEntry, podOf, validations } from '../../support/policy-builders';
import { house as houseKey, unsigned } from '../../support/policy-images';

vi.mock('../../../server/src/expressions/bounded', async (original) => {
  const module = await original<typeof import('../../../server/src/expressions/bounded')>();
  return { ...module, runBounded: vi.fn(module.runBounded) };
});

const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const withEnv = (length: number, name = 'web') =>
  pod({ containers: [{ name, image: 'web:1', env: times(length, (index) => ({ name: `V${index}` })) }] }, { name });

describe('for a resource that names no namespace, a failure is', () => {
  const modesUnder = (policy: object | object[]) =>
    analysed(pod(BARE_SPEC), under(policy, { defaultNamespace: undefined })).findings.map(({ mode }) => mode);
  const unmet = { pattern: { spec: { hostname: 'x' } } };

  test.each([
    ['a message', house({ validate: { ...unmet, message: 'In any namespace.' } })],
    ['a variable in a message', house({ validate: { ...unmet, message: 'In {{ request.namespace }}.' } })],
    ['another field', house(inSpec({ shareProcessNamespace: true }))],
    ['a comment and a text', admissionPolicy('// namespace\nobject.metadata.name == "namespace"')],
    ['a part that does not decide', admissionPolicy('request.namespace == "a" && false')],
  ])('an error, with the word in %s', (_, policy) => {
    expect(modesUnder(policy)).toEqual(['enforce']);
  });

  test.each([
    ['a pattern', house({ validate: { pattern: { metadata: { namespace: '!default' } } } })],
    ['a condition', house({ validate: denying(condition('{{ request.namespace }}', 'Equals', 'default')) })],
    [
      'a precondition',
      house({
        preconditions: [condition('{{ request.object.metadata.namespace }}', 'NotEquals', 'a')],
        validate: unmet,
      }),
    ],
    ['CEL', admissionPolicy('object.metadata.?namespace.orValue("default") != "default"')],
    ['a computed key', admissionPolicy('object.metadata["name" + "space"] != "default"')],
    ['the request', admissionPolicy('request.namespace != "default"')],
  ])('assumed, when it is read by %s', (_, policy) => {
    expect(modesUnder(policy)).toEqual(['assumed']);
  });
});

describe('a value that comes later', () => {
  const securityContext = { capabilities: { add: ['${CAPABILITY}'] } };
  const unfinished = pod({ containers: [{ name: 'web', image: '${IMAGE}', securityContext }] });
  const all = (test: string) => admissionPolicy(`object.spec.containers.all(c, ${test})`);
  const eachName = {
    list: 'request.object.spec.containers',
    ...denying(condition('{{ element.name }}', 'Equals', 'a')),
  };

  test.each([
    [
      'a message',
      house({ validate: { message: 'Name the image.', pattern: { spec: { containers: [{ name: 'w*' }] } } } }),
    ],
    ['a text', all('c.name != "image"')],
    ['a loop over the containers', house({ validate: { foreach: [eachName] } })],
  ])('is not read by %s', (_, policy) => {
    expect(resultOf(unfinished, under(policy))).toBe('pass');
  });

  test.each([
    ['a pattern', house(inContainers({ image: '!*:latest' }))],
    ['a computed key', all('c["ima" + "ge"] != "bad"')],
    ['a test of a list', all('!("SYS_ADMIN" in c.securityContext.capabilities.add)')],
    ['the images', house({ validate: denying(condition('{{ images.containers.*.tag || `[]` }}', 'AnyIn', ['a'])) })],
    [
      'a search of the whole',
      house({ validate: denying(condition("{{ contains(to_string(request.object), 'bad') }}", 'Equals', true)) }),
    ],
  ])('is read by %s', (_, policy) => {
    expect(resultOf(unfinished, under(policy))).toBe('unknown');
  });
});

describe('a mutation that cannot be evaluated', () => {
  const calling = (mutation: object, key = '{{ reply }}') =>
    house({
      context: [{ name: 'reply', apiCall: { urlPath: '/api' } }],
      preconditions: [condition(key, 'Equals', 'runAsNonRoot')],
      ...mutation,
    });
  const foreign = (expression: string) =>
    mutatingPolicy(expression, { matchConditions: [{ name: 'who', expression: "request.userInfo.username == 'a'" }] });
  const modeUnder = (policy: object) =>
    analysed(pod(), under(policy, { config: { level: 'restricted' } })).findings.find(
      ({ rule }) => rule === 'run-as-non-root',
    )?.mode;

  test.each([
    ['a merge', calling(merging({ securityContext: { '+(runAsNonRoot)': true } }))],
    ['a variable for the map', calling(merging({ securityContext: '{{ reply }}' }))],
    ['a JSON patch', calling(patching({ op: 'add', path: '/spec/securityContext', value: { runAsNonRoot: true } }))],
    ['CEL', foreign('Object{spec: Object.spec{securityContext: Object.spec.securityContext{runAsNonRoot: true}}}')],
  ])('may supply a setting through %s', (_, policy) => {
    expect(modeUnder(policy)).toBe('assumed');
  });

  test.each([
    ['a condition and a value', calling(merging({ hostname: 'runAsNonRoot' }))],
    ['the value of a JSON patch', calling(patching({ op: 'add', path: '/spec/hostname', value: 'runAsNonRoot' }))],
    ['a comment', foreign('// runAsNonRoot: later\nObject{spec: Object.spec{hostname: "runAsNonRoot"}}')],
  ])('supplies none that it only names in %s', (_, policy) => {
    expect(modeUnder(policy)).toBe('enforce');
  });
});

describe('limits', () => {
  const ENDLESS = `object.spec.containers.all(c, ${'lists.range(300).all(n, '.repeat(4)}c.name != ""))))` + ')';
  const doubling = times(29, (index) => ({
    name: `v${index + 1}`,
    variable: { value: `{{ v${index} }}{{ v${index} }}` },
  }));
  const loops = (depth: number): object =>
    depth === 0
      ? denying(condition('a', 'Equals', 'b'))
      : { foreach: [{ list: `\`${JSON.stringify(times(40, String))}\``, ...loops(depth - 1) }] };
  const RUNAWAYS: [string, object | object[]][] = [
    ['CEL', admissionPolicy(ENDLESS)],
    [
      'variables that double a text',
      house({
        context: [{ name: 'v0', variable: { value: '{{ request.name }}' } }, ...doubling],
        validate: denying(condition('{{ v29 }}', 'Equals', '')),
      }),
    ],
    ['foreach', house({ validate: loops(8) })],
    [
      'a JSON patch',
      house(patching(...times(40, (index) => ({ op: 'copy', from: '/spec', path: `/spec/a${index}` })))),
    ],
  ];

  test.each(RUNAWAYS)('a runaway rule costs its limit once: %s', (_, policy) => {
    const context = under(policy);
    vi.mocked(runBounded).mockClear();
    expect(times(4, (index) => resultOf(withEnv(index, `web-${index}`), context))).toEqual(times(4, () => 'unknown'));
    expect(vi.mocked(runBounded).mock.calls.filter(([, share]) => share === undefined)).toHaveLength(1);
  });

  const context = [{ name: 'v0', variable: { value: '{{ request.name }}' } }, ...doubling];
  const preconditions = [condition('{{ v29 }}', 'Equals', '')];
  test.each([
    ['preconditions', clusterPolicy(by(keyEntry(houseKey.pem)), { rule: { context, preconditions } })],
    ['a key', clusterPolicy(by(keyEntry('{{ v29 }}')), { rule: { context } })],
    ['match conditions', imagePolicy(houseKey.pem, { matchConditions: [{ name: 'a', expression: ENDLESS }] })],
    ['a validation', imagePolicy(houseKey.pem, validations(ENDLESS))],
  ])('a runaway rule for images costs its limit once: %s', async (name, policy) => {
    const verifier = new ImageVerifier({ trust: [], ignore: [] }, compiled(policy));
    const inspector = createInspector({ cacheDir: folder() });
    vi.mocked(runBounded).mockClear();
    for (const index of [1, 2, 3]) {
      const [image] = analysed(podOf(unsigned.reference, { name: `web-${index}` })).images;
      const verdict = await verifier.verify(image!.use, { inspector, network: 'when-stale', timeoutMs: 20_000 });
      // No key at all has signed this image.
      expect(verdict?.status).toBe(name === 'a key' ? 'unsigned' : 'unknown');
    }
    expect(vi.mocked(runBounded).mock.calls.filter(([, share]) => share === undefined)).toHaveLength(1);
  });

  test('a validation that fails outweighs one that does not end', () => {
    const policy = admissionPolicy('', { validations: [{ expression: ENDLESS }, { expression: 'false' }] });
    expect(resultOf(withEnv(1), under(policy))).toBe('fail');
  });

  test('a workload that is too large for a rule hides nothing of another, in either order', () => {
    const policy = admissionPolicy(
      'object.spec.containers.all(c, c.env.all(a, c.env.all(b, c.env.all(d, true)))) && false',
    );
    const resultsOf = (...sizes: number[]) => {
      const context = under(policy);
      return sizes.map((size) => resultOf(withEnv(size), context));
    };
    expect(resultsOf(200, 60, 1)).toEqual(['unknown', 'fail', 'fail']);
    expect(resultsOf(1, 60, 200)).toEqual(['fail', 'fail', 'unknown']);
  });
});
