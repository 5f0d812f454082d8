// Loopback may always fall back to plain HTTP, so what holds for other hosts is tested in process, on a fake network.
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { verify } from '../../../server/src/cli/verify';
import { createTransport } from '../../../server/src/registry/transport';
import { sendHttp } from '../../../shared/send-http';
import { folder } from '../../support/folder';
import { failWith, PUBLIC_ADDRESS } from '../../support/registry/fake-network';
import { failure, testInspector } from '../../support/registry/inspect';

vi.mock('../../../shared/send-http');
vi.mock('node:dns/promises', () => ({ default: { lookup: async () => [{ address: PUBLIC_ADDRESS }] } }));

const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy'];
const sent = () => vi.mocked(sendHttp).mock.calls.map(([{ url }]) => new URL(url).origin);

function setUp(variables: Record<string, string> = {}) {
  for (const name of PROXY_VARIABLES.flatMap((one) => [one, one.toUpperCase()])) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ PODMIT_ALLOWED_HOSTS: '*.test', ...variables })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.mocked(sendHttp).mockImplementation(async () => failWith('EPROTO'));
}
afterEach(() => {
  vi.restoreAllMocks();
  vi.mocked(sendHttp).mockReset();
});

it('falls back to plain HTTP for the host that --insecure-registry names, and for no other', async () => {
  setUp();
  vi.spyOn(process, 'cwd').mockReturnValue(folder());
  const output = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  const image = ['named.test:5000/web', 'other.test:5000/web'];
  await verify([], { image, insecureRegistry: ['named.test'], format: 'text', render: true });
  expect(sent().sort()).toEqual(['http://named.test:5000', 'https://named.test:5000', 'https://other.test:5000']);
  expect(output.mock.calls.join()).toMatch(/other\.test:5000 does not speak HTTPS[^]*--insecure-registry/);
});

it.each(['socks5://user:s3cret@proxy.test:1080', 'http://user:s3cret@'])(
  'refuses the proxy %s without quoting it, and does not go round it',
  async (proxy) => {
    setUp({ HTTPS_PROXY: proxy });
    const said = await failure(testInspector({ transport: createTransport() })('registry.test/web').digest());
    expect(said).toMatch(/^unreachable: .*not an http: or https: address/);
    expect(said).not.toContain('s3cret');
    expect(sent()).toEqual([]);
  },
);
