// The webhooks that add containers to a pod, and the labels and annotations that switch them on.
import { uniqueBy } from '../util/collections';
import type { Value } from '../yaml/value';
import type { Label, Namespace } from './namespace';
import type { Pod } from './pod';

export interface Injector {
  /** Starts a sentence. */
  readonly name: string;
  /** The labels or annotations that switch it for a pod, which wins over its namespace. */
  readonly podKey: RegExp;
  readonly namespaceKeys?: readonly string[];
  /** A sentence on what is known to be refused. */
  readonly caveat?: string;
  /** Its containers have no seccomp profile, unless one of these annotations patches it in. */
  readonly lacksSeccompUnless?: readonly string[];
}

const NEEDS_CNI = 'Without its CNI plugin, its init container needs capabilities that are refused.';

/** Each language has a switch of its own. CloudWatch's operator is a fork, and obeys the same ones. */
function instrumentation(language: string, caveat?: string): Injector {
  const key = `instrumentation.opentelemetry.io/inject-${language}`;
  return { name: 'The OpenTelemetry or CloudWatch operator', podKey: exactly(key), namespaceKeys: [key], caveat };
}

function exactly(key: string): RegExp {
  return new RegExp(`^${key.replaceAll('.', '\\.')}$`);
}

const INJECTORS: readonly Injector[] = [
  {
    name: 'Istio',
    podKey: exactly('sidecar.istio.io/inject'),
    namespaceKeys: ['istio-injection', 'istio.io/rev'],
    caveat: NEEDS_CNI,
  },
  { name: 'Linkerd', podKey: exactly('linkerd.io/inject'), namespaceKeys: ['linkerd.io/inject'], caveat: NEEDS_CNI },
  { name: 'Consul', podKey: exactly('consul.hashicorp.com/connect-inject'), caveat: NEEDS_CNI },
  { name: 'Dapr', podKey: exactly('dapr.io/enabled') },
  {
    name: 'The Vault agent injector',
    podKey: exactly('vault.hashicorp.com/agent-inject'),
    lacksSeccompUnless: ['vault.hashicorp.com/agent-json-patch', 'vault.hashicorp.com/agent-init-json-patch'],
  },
  {
    name: 'Datadog',
    podKey: /^admission\.datadoghq\.com\/(?:enabled|[\w.-]+-lib\.(?:version|custom-image))$/,
    namespaceKeys: ['admission.datadoghq.com/enabled'],
    caveat:
      "Where it injects a tracer, it hardens its init containers only if the namespace's enforce label is restricted, or if it is set up to.",
  },
  { name: 'Datadog', podKey: exactly('agent.datadoghq.com/sidecar') },
  instrumentation('go', 'By default, its sidecar for Go is privileged.'),
  instrumentation('java', "CloudWatch's init container for Java has no security context, which restricted refuses."),
  ...['nodejs', 'python', 'dotnet', 'apache-httpd', 'nginx'].map((language) => instrumentation(language)),
  {
    name: 'The OpenTelemetry or CloudWatch operator',
    podKey: exactly('sidecar.opentelemetry.io/inject'),
    namespaceKeys: ['sidecar.opentelemetry.io/inject'],
    caveat: "Its sidecar has the collector's spec.securityContext.",
  },
];

/** Nearly no label is a switch, and one test says so. */
const ANY_POD_KEY = new RegExp(INJECTORS.map(({ podKey }) => podKey.source).join('|'));

interface PodSwitch {
  readonly injector: Injector;
  readonly field: Value;
}

interface NamespaceSwitch {
  readonly injector: Injector;
  readonly label: Label;
}

/** The injectors that a pod switches on. One with several switches is off if any of them is. */
export function injectionsOf(pod: Pod): PodSwitch[] {
  const all = switchesOf(pod);
  const off = all.filter(({ field }) => isOff(String(field.scalar))).map(({ injector }) => injector);
  return uniqueBy(
    all.filter(({ injector }) => !off.includes(injector)),
    ({ injector }) => injector,
  );
}

/** The injectors that are on for a namespace, each with the label or annotation that says so. */
export function injectionsIn({ labels, annotations }: Namespace): NamespaceSwitch[] {
  return INJECTORS.flatMap((injector) => {
    const label = injector.namespaceKeys?.map((key) => labels.get(key) ?? annotations.get(key)).find(Boolean);
    return label && !isOff(label.value) ? [{ injector, label }] : [];
  });
}

/** Those of them that the pod has no switch of its own for. */
export function inheritedBy(pod: Pod, namespace: Namespace): NamespaceSwitch[] {
  return injectionsIn(namespace).filter(({ injector }) => !switchesOf(pod).some((own) => own.injector === injector));
}

/** An injection whose containers can get a seccomp profile only from the pod. */
export function injectionWithoutSeccomp(pod: Pod): PodSwitch | undefined {
  const mayPatchItIn = (key: string): boolean =>
    pod.metadata.get('annotations', key).string?.includes('seccompProfile') === true;
  return injectionsOf(pod).find(
    ({ injector, field }) =>
      injector.lacksSeccompUnless?.some(mayPatchItIn) === false &&
      field.parent?.step === 'annotations' &&
      /^(?:1|t|true)$/i.test(String(field.scalar)),
  );
}

function switchesOf({ metadata }: Pod): PodSwitch[] {
  return [metadata.get('labels'), metadata.get('annotations')].flatMap((map) =>
    map.keys
      .filter((key) => ANY_POD_KEY.test(key) && map.get(key).isSet)
      .flatMap((key) =>
        INJECTORS.filter(({ podKey }) => podKey.test(key)).map((injector) => ({ injector, field: map.get(key) })),
      ),
  );
}

function isOff(value: string): boolean {
  return /^(?:disabled|false|)$/i.test(value);
}
