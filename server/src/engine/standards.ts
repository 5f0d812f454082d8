// Which standard a workload is held to, and on whose word.
import { LABEL_PREFIX, type Namespace } from '../kubernetes/namespace';
import { compareStandards, isLevel, isVersion, type Level } from '../kubernetes/standard';
import type { Context } from './context';
import type { AppliedStandard } from './report';

/** The standard that decides admission, then any stricter one that is only warned about or audited. */
export type AppliedStandards = readonly [enforced: AppliedStandard, ...audited: AppliedStandard[]];

/** Where definitions of the workload's Namespace disagree, the strictest holds. */
export function standardsFor(definitions: readonly Namespace[], context: Context): AppliedStandards {
  const candidates = definitions.map((namespace) => enforced(namespace, context));
  // An assumption must not outweigh a definition that says what the level is.
  const known = candidates.filter(({ mode }) => mode !== 'assumed');
  const main = strictest(known.length > 0 ? known : candidates) ?? enforced(undefined, context);
  if (context.flags?.level) return [main];
  const labels = definitions.flatMap((namespace) =>
    ['warn', 'audit'].flatMap((mode) => labelled(namespace, mode, context) ?? []),
  );
  const audited = strictest(labels);
  return audited && audited.level !== 'privileged' && compareStandards(audited, main) > 0 ? [main, audited] : [main];
}

function strictest(standards: readonly AppliedStandard[]): AppliedStandard | undefined {
  return standards.toSorted((a, b) => compareStandards(b, a))[0];
}

function enforced(namespace: Namespace | undefined, context: Context): AppliedStandard {
  const { flags, config, setting } = context;
  const version = versionOf(namespace, 'enforce', context);
  if (flags?.level) return { level: flags.level, version, mode: 'enforce', source: 'set by --level' };
  const label = namespace && labelled(namespace, 'enforce', context);
  if (label) return label;
  if (config?.level)
    return { level: config.level, version, mode: config.mode ?? 'enforce', source: 'set in .podmit.yaml' };
  if (namespace && ['warn', 'audit'].some((mode) => namespace.labels.has(LABEL_PREFIX + mode))) {
    return {
      level: 'privileged',
      version,
      mode: 'enforce',
      source: `as namespace ${namespace.name} has no enforce label`,
    };
  }
  const source = setting?.level ? 'set in the editor' : 'the default';
  return { level: setting?.level ?? 'restricted', version, mode: config?.mode ?? 'assumed', source };
}

function labelled(namespace: Namespace, mode: string, context: Context): AppliedStandard | undefined {
  const label = namespace.labels.get(LABEL_PREFIX + mode);
  if (!label) return undefined;
  const enforces = mode === 'enforce';
  const ifInvalid: Level = enforces ? 'restricted' : 'privileged'; // As the API server reads a bad label once stored.
  return {
    level: isLevel(label.value) ? label.value : ifInvalid,
    version: versionOf(namespace, mode, context),
    mode: enforces ? 'enforce' : 'audit',
    source: `from the ${mode} label of namespace ${namespace.name}`,
    related: { file: namespace.file, span: label.span, message: `${LABEL_PREFIX}${mode}: ${label.value}` },
  };
}

function versionOf(namespace: Namespace | undefined, mode: string, { flags, config, setting }: Context): string {
  const label = namespace?.labels.get(`${LABEL_PREFIX}${mode}-version`)?.value;
  const labelVersion = label === undefined || isVersion(label) ? label : 'latest';
  return flags?.version ?? labelVersion ?? config?.version ?? setting?.version ?? 'latest';
}
