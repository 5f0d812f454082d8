// The CEL libraries for addresses and named formats, against a real API server.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BARE_SPEC, namespace, pod } from '../support/manifests';
import { admissionPolicy, resultOf, under } from '../support/pod-policies';
import { dryRun, install } from './cluster/admission-policies';
import { startApiServer, type ApiServer } from './cluster/api-server';

/** Each of these is tried on each of the texts, which a pod carries in an annotation. */
const EXPRESSIONS = [
  'isIP(TEXT)',
  'ip.isCanonical(TEXT)',
  'ip(TEXT).family() == 6',
  "string(ip(TEXT)) in ['2001:db8::1:0:0:1', '::102:304', '1:0:1:1:1:1:1:1', '10.1.2.3']",
  "ip(TEXT) == ip('::1')",
  ...['Unspecified', 'Loopback', 'LinkLocalUnicast', 'LinkLocalMulticast', 'GlobalUnicast'].map(
    (sort) => `ip(TEXT).is${sort}()`,
  ),
  'isURL(TEXT)',
  'isCIDR(TEXT)',
  'cidr(TEXT) == cidr(TEXT).masked()',
  "string(cidr(TEXT).masked()) in ['10.0.0.0/8', '2001:db8::/32']",
  "cidr(TEXT).ip() == ip('10.1.2.3') && cidr(TEXT).prefixLength() == 8",
  "cidr(TEXT).containsIP('10.200.0.1') || cidr(TEXT).containsIP(ip('2001:db8::9'))",
  "cidr('10.0.0.0/9').containsIP(TEXT) || cidr('::/0').containsIP(TEXT)",
  "cidr('10.0.0.0/9').containsCIDR(TEXT) || cidr(TEXT).containsCIDR(cidr('2001:db8::/48'))",
  ...[
    ...['dns1123Label', 'dns1123Subdomain', 'dns1035Label'].flatMap((name) => [name, `${name}Prefix`]),
    'qualifiedName',
    'labelValue',
    'uri',
    'uuid',
    'byte',
    'date',
    'datetime',
  ].map((name) => `format.${name}().validate(TEXT).hasValue()`),
  "format.named(TEXT).hasValue() && format.named(TEXT).value().validate('?').value().size() == 1",
].map((expression) => expression.replaceAll('TEXT', 'object.metadata.annotations.text'));

const TEXTS =
  `10.1.2.3 010.1.2.3 10.1.2 10.1.2.256 0.0.0.0 127.9.0.1 169.254.0.1 224.0.0.9 224.0.1.9 255.255.255.255 240.0.0.1
  :: ::1 0::01 ::1.2.3.4 ::ffff:1.2.3.4 ::ffff:102:304 fe80::1 fe80::1%eth0 febf::1 fec0::1 ff02::1 ff32::1 ff05::2 ff2::1
  2001:DB8::1 2001:db8:0:0:1:0:0:1 1::1:1:1:1:1:1 1:0:1:1:1:1:1:1 1::2::3 00001::
  10.0.0.0/8 10.1.2.3/8 10.1.0.0/16 10.0.0.0/08 10.0.0.0/33 10.0.0.0/ 0.0.0.0/0 2001:db8::1/32 2001:db8::/64 ::/0 ::/129
  ::ffff:1.2.3.0/120 fe80::%eth0/64
  a web Web 1web web- -web - a- -- a_- web.shop web..shop web.- a_b a.b/c-D a/b/c /a a/ A/b uuid email
  ${'a'.repeat(63)} ${'a'.repeat(63)}- ${'a'.repeat(64)} ${'a'.repeat(64)}.b ${'a'.repeat(254)} a/${'b'.repeat(64)}
  https://corp.test/a?b mailto:a /a%20b /a%zz https://corp.test:port *
  123e4567-e89b-12d3-a456-426614174000 123E4567E89B12D3A456426614174000 123e4567-e89b-12d3-a456-42661417400
  aGVsbG8= aGVsbG8 aGVsbA== aGVsb=== ====
  2024-02-29 2023-02-29 2024-13-01 2024-1-01 0000-01-01 2024-02-29T23:59:59Z 2024-02-29t00:00:00.5+01:00
  2024-02-29T24:00:00Z 2024-02-29T00:00:60Z 2024-02-29T00:00:00 2024-02-30T00:00:00Z`.split(/\s+/);

/** Each policy judges only the pods that are labelled for it. */
const policyFor = (expression: string, index: number) =>
  admissionPolicy(
    expression,
    {},
    { matchResources: { objectSelector: { matchLabels: { policy: `${index}` } } } },
    `policy-${index}`,
  );
const podFor = (text: string, index: number) =>
  pod(BARE_SPEC, { labels: { policy: `${index}` }, annotations: { text } });

let server: ApiServer;

beforeAll(async () => {
  server = await startApiServer();
  await server.succeed('/api/v1/namespaces', JSON.stringify(namespace('shop')));
  await install(server, EXPRESSIONS.map(policyFor));
});
afterAll(() => server?.stop());

test.each(EXPRESSIONS.map((expression, index) => [expression, index] as const))(
  'the verdicts agree on %s',
  async (expression, index) => {
    const context = under(policyFor(expression, index));
    const own: Record<string, string> = {};
    const real: Record<string, string> = {};
    for (const text of ['', ...TEXTS]) {
      own[text] = resultOf(podFor(text, index), context);
      real[text] = (await dryRun(server, podFor(text, index))).status === 201 ? 'pass' : 'fail';
    }
    expect(own).toEqual(real);
    expect(new Set(Object.values(real))).toEqual(new Set(['pass', 'fail']));
  },
);
