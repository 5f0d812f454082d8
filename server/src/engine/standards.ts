// Which standard a workload is held to, and on whose word.
import type { Mode, RelatedLocation } from '../findings/finding';
import { LABEL_PREFIX, type Namespace } from '../kubernetes/namespace';
import {
  compareStandards,
  formatStandard,
  isLevel,
  isVersion,
  type Level,
  type Standard,
  versionInCluster,
} from '../kubernetes/standard';
import { matchesStars } from '../util/wildcard';
import type { Environment } from './environment';

/** A standard that applies to a workload, and why it does. */
export interface AppliedStandard extends Standard {
  readonly mode: Mode;
  /** Completes "The level is restricted:latest, …". */
  readonly source: string;
  readonly related?: RelatedLocation;
  /** Of the standard that decides admission: the cluster's own version, whichever one the standard is pinned to. */
  readonly clusterVersion?: string;
}

/** The standard that decides admission, then any stricter one that is only warned about or audited. */
export type AppliedStandards = readonly [enforced: AppliedStandard, ...audited: AppliedStandard[]];

/** Where definitions of the workload's Namespace disagree, the strictest holds. */
export function standardsFor(
  name: string | undefined,
  definitions: readonly Namespace[],
  environment: Environment,
): AppliedStandards {
  const candidates = definitions.map((namespace) => enforced(name, namespace, environment));
  // An assumption must not outweigh a definition that says what the level is.
  const known = candidates.filter(({ mode }) => mode !== 'assumed');
  const chosen = strictest(known.length > 0 ? known : candidates) ?? enforced(name, undefined, environment);
  const main = { ...chosen, clusterVersion: environment.clusterVersion };
  if (environment.flags?.level) return [main];
  const labels = definitions.flatMap((namespace) =>
    ['warn', 'audit'].flatMap((mode) => labelled(namespace, mode, environment) ?? []),
  );
  const audited = strictest(labels);
  return audited && audited.level !== 'privileged' && compareStandards(audited, main) > 0 ? [main, audited] : [main];
}

function strictest(standards: readonly AppliedStandard[]): AppliedStandard | undefined {
  return standards.toSorted((a, b) => compareStandards(b, a))[0];
}

function enforced(
  name: string | undefined,
  namespace: Namespace | undefined,
  environment: Environment,
): AppliedStandard {
  const { flags, config, setting } = environment;
  const version = versionOf(namespace, 'enforce', environment);
  if (flags?.level) return { level: flags.level, version, mode: 'enforce', source: 'set by --level' };
  const label = namespace && labelled(namespace, 'enforce', environment);
  if (label) return label;
  const configured = levelListedFor(name, config?.namespaces) ?? config?.level;
  if (configured) return { level: configured, version, mode: config?.mode ?? 'enforce', source: 'set in .podmit.yaml' };
  if (namespace && ['warn', 'audit'].some((mode) => namespace.labels.has(LABEL_PREFIX + mode))) {
    return {
      level: 'privileged',
      version,
      mode: 'enforce',
      source: `as namespace ${namespace.name} has no enforce label`,
    };
  }
  const source = setting?.level
    ? "assumed from the editor's settings"
    : 'assumed because no Namespace label or .podmit.yaml gives one';
  return { level: setting?.level ?? 'restricted', version, mode: config?.mode ?? 'assumed', source };
}

/** An exact name wins, and otherwise the first pattern that matches. */
function levelListedFor(name: string | undefined, levels: Readonly<Record<string, Level>> = {}): Level | undefined {
  if (name === undefined) return undefined;
  if (Object.hasOwn(levels, name)) return levels[name];
  return Object.entries(levels).find(([pattern]) => matchesStars(pattern, name))?.[1];
}

function labelled(namespace: Namespace, mode: string, environment: Environment): AppliedStandard | undefined {
  const label = namespace.labels.get(LABEL_PREFIX + mode);
  if (!label) return undefined;
  const enforces = mode === 'enforce';
  // The level behind a variable is unknown.
  const enforcement = label.value.includes('${') ? 'assumed' : 'enforce';
  const file = label.file ?? namespace.file;
  const inSnapshot = file !== undefined && file === environment.clusterNamespaces?.get(namespace.name)?.file;
  const ifInvalid: Level = enforces ? 'restricted' : 'privileged'; // As the API server reads a bad label once stored.
  return {
    level: isLevel(label.value) ? label.value : ifInvalid,
    version: versionOf(namespace, mode, environment),
    mode: enforces ? enforcement : 'audit',
    source: `from the ${mode} label of namespace ${namespace.name}${inSnapshot ? ' in the snapshot' : ''}`,
    related: {
      file,
      span: label.span,
      message: `${LABEL_PREFIX}${mode}: ${label.value}`,
    },
  };
}

function versionOf(namespace: Namespace | undefined, mode: string, environment: Environment): string {
  const { flags, config, setting, clusterVersion } = environment;
  const label = namespace?.labels.get(`${LABEL_PREFIX}${mode}-version`)?.value;
  const labelVersion = label === undefined || isVersion(label) ? label : 'latest';
  const version = flags?.version ?? labelVersion ?? config?.version ?? setting?.version ?? 'latest';
  return versionInCluster(version, clusterVersion);
}

/** Such as "The level is baseline:v1.34, set in .podmit.yaml." */
export function describeStandard(standard: AppliedStandard): string {
  return `The level is ${formatStandard(standard)}, ${standard.source}.`;
}
