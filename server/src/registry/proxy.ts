// The proxy variables, as Go's tools read them. kubectl, Helm and cosign then take the same way as Podmit.
import net from 'node:net';
import { portOf } from './host-patterns';

/** Empty for a direct connection. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): string {
  const variable = (name: string): string => env[name.toUpperCase()] || env[name] || '';
  const proxy = variable(`${url.protocol.slice(0, -1)}_proxy`) || variable('all_proxy');
  const exceptions = variable('no_proxy')
    .toLowerCase()
    .split(/[,\s]+/);
  if (!proxy || exceptions.some((entry) => entry !== '' && excepts(entry, url))) return '';
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** A name stands for its subdomains too. With a leading dot, it stands for those alone. */
function excepts(entry: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const [address = '', bits] = entry.split('/');
  if (entry === '*') return true;
  if (net.isIP(address)) return isInRange(host, address, bits);

  const [, name = entry, port] = /^\[?(.*?)\]?:(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== portOf(url)) return false;
  const domain = name.replace(/^\*(?=\.)/, '');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isInRange(host: string, address: string, bits: string | undefined): boolean {
  const family = net.isIPv4(address) ? 'ipv4' : 'ipv6';
  const most = family === 'ipv4' ? 32 : 128;
  const prefix = Number(bits ?? most);
  if (!Number.isInteger(prefix) || prefix < 0 || prefix > most) return false;
  const range = new net.BlockList();
  range.addSubnet(address, prefix, family);
  return net.isIP(host) !== 0 && range.check(host, family);
}
