// Image names come from files, and redirects and token realms from registries. None may aim a request at will.
import dns from 'node:dns/promises';
import net from 'node:net';
import { INSECURE_REGISTRIES, LookupError } from './errors';
import { hostnameOf, matchesHost, whyNotAllowed, type AllowLists } from './host-patterns';
import { RecentAnswers } from './in-flight';
import { MINUTE_MS, type Lookup } from './lookup';

/** Gives the IP addresses of a name. */
export type Resolver = (hostname: string) => Promise<readonly string[]>;

export interface GuardOptions {
  readonly allowLists: AllowLists;
  readonly insecureRegistries: readonly string[];
  readonly resolver?: Resolver;
}

const LOOPBACK = ranges('127.0.0.0/8', '0.0.0.0/8', '::1/128', '::/128');
const METADATA = ranges(
  '169.254.0.0/16', // link-local, where most clouds keep their metadata service
  'fe80::/10',
  '64:ff9b::a9fe:0/112', // the same through NAT64
  'fd00:ec2::/32', // AWS
  'fd20:ce::254/128', // Google Cloud
  '168.63.129.16/32', // Azure
  '100.100.100.200/32', // Alibaba Cloud
  '192.0.0.192/32', // Oracle Cloud
);
/** Refused by name as well, because a proxy may resolve what this machine cannot. */
const METADATA_NAME = /^(?:metadata|metadata\.goog|metadata\.google\.internal|instance-data(?:\..+\.internal)?)$/;
const LOCALHOST = /(?:^|\.)localhost$/;

export class Guard {
  private readonly resolved = new RecentAnswers<readonly string[]>(MINUTE_MS / 4);

  constructor(private readonly options: GuardOptions) {}

  allowsPlainHttp(url: URL): boolean {
    return namesLoopback(url) || matchesHost(this.options.insecureRegistries, url);
  }

  /** Returns the addresses that a request may connect to. `referrer` is the server that pointed to the URL. */
  async admit(url: URL, lookup: Lookup, referrer?: URL, { isSigned = false } = {}): Promise<readonly string[]> {
    const subject =
      referrer && referrer.host !== url.host ? `${url.host}, to which ${referrer.host} points,` : url.host;
    const refuse = (why: string): never => {
      throw new LookupError('host-not-allowed', `${subject} ${why}`);
    };
    if (url.protocol !== 'https:' && url.protocol !== 'http:') refuse('is not an HTTP address.');
    const unlisted = whyNotAllowed(this.options.allowLists, url);
    if (unlisted) refuse(unlisted);

    const addresses = await this.addressesOf(url, lookup);
    if (METADATA_NAME.test(hostnameOf(url)) || addresses.some((address) => contains(METADATA, address))) {
      refuse('is a link-local or cloud metadata address, which Podmit never contacts.');
    }
    if (referrer && referrer.host !== url.host && addresses.some(isLoopback)) {
      const from = await this.addressesOf(referrer, lookup);
      if (from.length === 0 || !from.every(isLoopback)) refuse('is on this machine, where no remote server may lead.');
    }
    if (url.protocol === 'http:' && !isSigned && !this.allowsPlainHttp(url)) {
      refuse(`uses plain HTTP. To allow that, ${INSECURE_REGISTRIES}.`);
    }
    return addresses;
  }

  private async addressesOf(url: URL, lookup: Lookup): Promise<readonly string[]> {
    const fixed = fixedAddresses(url);
    if (fixed) return fixed;
    const { resolver = resolveWithSystem } = this.options;
    // Behind a proxy, outside names often do not resolve at all.
    return this.resolved.get(url.hostname, lookup, () =>
      lookup.waitFor(`The name server for ${url.hostname}`, () => resolver(url.hostname).catch(() => [])),
    );
  }
}

/** By its spelling alone. What DNS says of a name is up to the name's owner. */
export function namesLoopback(url: URL): boolean {
  return fixedAddresses(url)?.every(isLoopback) ?? false;
}

/** `URL` has already rewritten decimal, octal and hexadecimal addresses in the usual form. */
function fixedAddresses(url: URL): readonly string[] | undefined {
  const name = hostnameOf(url).replace(/^\[|\]$/g, '');
  if (net.isIP(name)) return [name];
  return LOCALHOST.test(name) ? ['127.0.0.1', '::1'] : undefined;
}

async function resolveWithSystem(hostname: string): Promise<string[]> {
  return (await dns.lookup(hostname, { all: true })).map(({ address }) => address);
}

function isLoopback(address: string): boolean {
  return contains(LOOPBACK, address);
}

/** IPv4 ranges also match their IPv4-mapped IPv6 form. */
function contains(list: net.BlockList, address: string): boolean {
  return list.check(address.replace(/%.*/, ''), familyOf(address));
}

function familyOf(address: string): net.IPVersion {
  return address.includes(':') ? 'ipv6' : 'ipv4';
}

function ranges(...subnets: string[]): net.BlockList {
  const list = new net.BlockList();
  for (const [address = '', bits] of subnets.map((subnet) => subnet.split('/'))) {
    list.addSubnet(address, Number(bits), familyOf(address));
  }
  return list;
}
