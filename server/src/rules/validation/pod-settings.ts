// Settings of the pod as a whole that depend on each other.
import { show } from '../proposals';
import { type Fault, repeatedNames, type SentObject, textOf } from './check';

export function nameServers({ pod }: SentObject): Fault[] {
  const field = pod.spec.get('dnsPolicy');
  if (field.string !== 'None') return [];
  const config = pod.spec.get('dnsConfig');
  const lacks = config.get('nameservers');
  if (config.kind === 'scalar' || lacks.kind === 'scalar' || lacks.items.length > 0) return [];
  const phrase = config.isUnset ? 'must provide `dnsConfig`' : 'must provide at least one DNS nameserver';
  return [{ field, lacks, message: 'With dnsPolicy: None, set dnsConfig.nameservers', phrase }];
}

export function sharedProcesses({ pod }: SentObject): Fault[] {
  const [field, against] = [pod.spec.get('shareProcessNamespace'), pod.spec.get('hostPID')];
  if (!field.boolean || !against.boolean) return [];
  const message = 'shareProcessNamespace cannot be true with hostPID. Remove one';
  return [{ field, against, message, phrase: 'ShareProcessNamespace and HostPID cannot both be enabled' }];
}

export function sysctlNames({ pod }: SentObject): Fault[] {
  return repeatedNames(pod.securityContext.get('sysctls').items).map((field) => ({
    field,
    message: `The sysctl ${show(field)} is set twice. Remove one`,
    phrase: 'Duplicate value',
  }));
}

export function hostNetworkSysctls({ pod }: SentObject): Fault[] {
  const against = pod.spec.get('hostNetwork');
  return (against.boolean ? pod.securityContext.get('sysctls').items : [])
    .map((sysctl) => sysctl.get('name'))
    .filter((field) => /^net[./]/.test(textOf(field) ?? ''))
    .map((field) => ({
      field,
      against,
      message: `With hostNetwork, the pod cannot set ${show(field)}. Remove it, and set it on the node`,
      phrase: "may not be specified when 'hostNetwork' is true",
    }));
}
