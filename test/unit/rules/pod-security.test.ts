import { describe, expect, test } from 'vitest';
import type { Level } from '../../../server/src/kubernetes/standard';
import { analysed, checks, offers, rules, underlined } from '../../support/engine';
import { deployment, pod, podText, restrictedSpec, yaml } from '../../support/manifests';
import { INVALID_CASES, POD_CASES, podOf } from '../../support/pod-cases';

const at = (level: Level, version: string) => ({ flags: { level, version } });
const V34 = at('restricted', 'v1.34');

describe.each(POD_CASES)('$name', (entry) => {
  test('fails the checks that the API server names, with a finding only if it does', () => {
    expect(checks(podOf(entry), V34)).toEqual(entry.fails);
    expect(rules(podOf(entry), V34).length > 0).toBe(entry.fails.length > 0);
  });

  test('is admitted after a few quick fixes, none of which makes it invalid', async () => {
    let source: string | object = podOf(entry);
    for (let round = 0; round < 10 && checks(source, V34).length > 0; round++) {
      const fixes = await offers(source, V34);
      expect(fixes.filter(({ text }) => rules(text, V34).includes('invalid-value'))).toEqual([]);
      source = fixes[0]?.text ?? source;
    }
    expect(rules(source, V34)).toEqual([]);
  });
});

test.each(INVALID_CASES)('$name is an error at any level', ({ rule, ...entry }) => {
  const { findings } = analysed(podOf(entry), at('privileged', 'latest'));
  expect(new Set(findings.map((finding) => `${finding.severity} ${finding.rule}`))).toEqual(new Set([`error ${rule}`]));
});

describe('a check changes with the version', () => {
  const sysctl = (name: string) => podOf({ podSettings: { sysctls: [{ name: `net.ipv4.${name}`, value: '1' }] } });
  const ownUsers = (settings: object) => podOf({ spec: { hostUsers: false }, settings });
  const annotated = podOf({
    podSettings: { seccompProfile: undefined },
    annotations: { 'seccomp.security.alpha.kubernetes.io/pod': 'unconfined' },
  });
  const windows = pod({
    os: { name: 'windows' },
    securityContext: { runAsNonRoot: true },
    containers: [{ name: 'web', image: 'web:1' }],
  });
  const linuxOnly = ['allowPrivilegeEscalation', 'capabilities_restricted', 'seccompProfile_restricted'];
  const probe = podOf({ container: { startupProbe: { tcpSocket: { host: 'db', port: 1 } } } });

  test.each<[number, Level, object, string[], string[]]>([
    [8, 'restricted', podOf({ settings: { allowPrivilegeEscalation: true } }), [], ['allowPrivilegeEscalation']],
    [19, 'baseline', annotated, ['seccompProfile_baseline'], []],
    [22, 'restricted', podOf({ settings: { capabilities: null } }), [], ['capabilities_restricted']],
    [23, 'restricted', podOf({ settings: { runAsUser: 0 } }), [], ['runAsUser']],
    [25, 'restricted', windows, linuxOnly, []],
    [27, 'baseline', sysctl('ip_local_reserved_ports'), ['sysctls'], []],
    [29, 'baseline', sysctl('tcp_keepalive_time'), ['sysctls'], []],
    [31, 'baseline', podOf({ settings: { seLinuxOptions: { type: 'container_engine_t' } } }), ['seLinuxOptions'], []],
    [32, 'baseline', sysctl('tcp_wmem'), ['sysctls'], []],
    [34, 'baseline', probe, [], ['hostProbesAndHostLifecycle']],
    [35, 'baseline', ownUsers({ procMount: 'Unmasked' }), ['procMount'], []],
    [35, 'restricted', ownUsers({ procMount: 'Unmasked' }), ['procMount'], ['procMount_restricted']],
    [35, 'restricted', ownUsers({ runAsUser: 0, runAsNonRoot: false }), ['runAsNonRoot', 'runAsUser'], []],
    [37, 'baseline', sysctl('tcp_notsent_lowat'), ['sysctls'], []],
  ])('v1.%i, %s', (minor, level, source, before, from) => {
    expect(checks(source, at(level, `v1.${minor - 1}`))).toEqual(before);
    expect(checks(source, at(level, `v1.${minor}`))).toEqual(from);
  });
});

test('baseline has its own checks of capabilities and volumes', () => {
  const source = podOf({
    settings: { capabilities: { add: ['CHOWN', 'NET_RAW'] } },
    spec: {
      volumes: [
        { name: 'a', nfs: {} },
        { name: 'b', hostPath: {} },
      ],
    },
  });
  expect(checks(source, at('baseline', 'latest'))).toEqual(['capabilities_baseline', 'hostPathVolumes']);
  expect(underlined(source, at('baseline', 'latest'))).toEqual(['capabilities: NET_RAW', 'volume-types: hostPath']);
});

test('ephemeral containers are judged too', () => {
  const source = deployment(restrictedSpec({ spec: { ephemeralContainers: [{ name: 'debug', image: 'debug:1' }] } }));
  expect(underlined(source)).toEqual(['allow-privilege-escalation: debug', 'capabilities: debug']);
});

test('a bad value is underlined itself, and a missing one at the securityContext key', () => {
  const source = podText(yaml`
    securityContext: { runAsNonRoot: true, seccompProfile: { type: Unconfined } }
    containers:
      - name: web
        image: web:1
        securityContext:
          capabilities: { drop: [ALL] }
  `);
  expect(underlined(source)).toEqual(['seccomp-profile: Unconfined', 'allow-privilege-escalation: securityContext']);
});

test('a message says what to set, and its explanation what the cluster will do and on whose word', () => {
  expect(analysed(podOf({ settings: { allowPrivilegeEscalation: undefined } }), V34).findings[0]).toMatchObject({
    message: 'Container "web" must set securityContext.allowPrivilegeEscalation to false.',
    explanation: {
      outcome: 'The cluster refuses this pod. The level is restricted:v1.34, set by --level.',
      phrases: ['allowPrivilegeEscalation != false'],
    },
  });
});
