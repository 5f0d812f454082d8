// Kubernetes' CEL libraries for IP addresses and CIDR ranges.
import ipaddr from 'ipaddr.js';
import { type CelFunctions, fail, type Library } from './cel-libraries';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

class Ip {
  constructor(readonly address: Address) {}
}

class Cidr {
  constructor(
    /** As it was written. It may have bits set beyond the prefix. */
    readonly address: Address,
    readonly prefixLength: number,
  ) {}
}

export const NETWORK_TYPES = { Ip, Cidr };

export const NETWORK_OPERATORS = {
  'Ip == Ip': (a: Ip, b: Ip) => a.address.toString() === b.address.toString(),
  'Cidr == Cidr': (a: Cidr, b: Cidr) => textOf(a) === textOf(b),
};

const isUnspecified = within('0.0.0.0/32', '::/128');
const isLoopback = within('127.0.0.0/8', '::1/128');
const isLinkLocalUnicast = within('169.254.0.0/16', 'fe80::/10');
const isMulticastOrBroadcast = within('224.0.0.0/4', 'ff00::/8', '255.255.255.255/32');

export const NETWORK: CelFunctions = {
  'isIP(string): bool': (text: string) => parseAddress(text) !== undefined,
  'ip(string): Ip': toIp,
  'string(Ip): string': ({ address }: Ip) => address.toString(),
  'Library.isCanonical(string): bool': (_: Library, text: string) => toIp(text).address.toString() === text,
  'Ip.family(): int': ({ address }: Ip) => (address.kind() === 'ipv4' ? 4n : 6n),
  'Ip.isUnspecified(): bool': isUnspecified,
  'Ip.isLoopback(): bool': isLoopback,
  'Ip.isLinkLocalUnicast(): bool': isLinkLocalUnicast,
  'Ip.isLinkLocalMulticast(): bool': isLinkLocalMulticast,
  'Ip.isGlobalUnicast(): bool': (ip: Ip) =>
    ![isUnspecified, isLoopback, isLinkLocalUnicast, isMulticastOrBroadcast].some((test) => test(ip)),

  'isCIDR(string): bool': (text: string) => parseCidr(text) !== undefined,
  'cidr(string): Cidr': toCidr,
  'string(Cidr): string': textOf,
  'Cidr.ip(): Ip': ({ address }: Cidr) => new Ip(address),
  'Cidr.prefixLength(): int': ({ prefixLength }: Cidr) => BigInt(prefixLength),
  'Cidr.masked(): Cidr': masked,
  'Cidr.containsIP(Ip): bool': containsIp,
  'Cidr.containsIP(string): bool': (range: Cidr, text: string) => containsIp(range, toIp(text)),
  'Cidr.containsCIDR(Cidr): bool': containsCidr,
  'Cidr.containsCIDR(string): bool': (range: Cidr, text: string) => containsCidr(range, toCidr(text)),
};

/** Kubernetes refuses a zone, leading zeros and an IPv4-mapped address. */
function parseAddress(text: string): Address | undefined {
  if (ipaddr.IPv4.isValidFourPartDecimal(text)) return ipaddr.IPv4.parse(text);
  // A URL is as strict with IPv6 as Go is. The library is not, and would read `::1.2.3.4` as a mapped address.
  const url = /^[\da-f:.]+$/i.test(text) ? URL.parse(`http://[${text}]`) : null;
  if (!url) return undefined;
  const address = ipaddr.IPv6.parse(url.hostname.slice(1, -1));
  return address.isIPv4MappedAddress() ? undefined : address;
}

function parseCidr(text: string): Cidr | undefined {
  const [, written = '', length] = /^([^/]+)\/(0|[1-9]\d*)$/.exec(text) ?? [];
  const address = parseAddress(written);
  const fits = address && Number(length) <= address.toByteArray().length * 8;
  return fits ? new Cidr(address, Number(length)) : undefined;
}

function toIp(text: string): Ip {
  return new Ip(parseAddress(text) ?? fail(`${text} is no IP address`));
}

function toCidr(text: string): Cidr {
  return parseCidr(text) ?? fail(`${text} is no CIDR range`);
}

function textOf({ address, prefixLength }: Cidr): string {
  return `${address.toString()}/${prefixLength}`;
}

function masked(range: Cidr): Cidr {
  const family = range.address.kind() === 'ipv4' ? ipaddr.IPv4 : ipaddr.IPv6;
  return new Cidr(family.networkAddressFromCIDR(textOf(range)), range.prefixLength);
}

function containsIp(range: Cidr, { address }: Ip): boolean {
  return address.kind() === range.address.kind() && address.match(range.address, range.prefixLength);
}

function containsCidr(range: Cidr, other: Cidr): boolean {
  return range.prefixLength <= other.prefixLength && containsIp(range, other);
}

function within(...ranges: string[]): (ip: Ip) => boolean {
  return (ip) => ranges.some((range) => containsIp(toCidr(range), ip));
}

/** In IPv6, four bits of flags stand between the prefix for multicast and the scope. */
function isLinkLocalMulticast(ip: Ip): boolean {
  return /^ff.2:/.test(ip.address.toString()) || within('224.0.0.0/24')(ip);
}
