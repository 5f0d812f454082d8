// The pod that an operator makes, as far as it bears on admission, and what that pod still lacks.
import type { Path, Value } from '../../yaml/value';
import type { Container } from '../pod';
import { isUnconfined } from '../security-context';

export interface MadePod {
  /** Starts a sentence. Absent if Podmit does not know what the operator adds. */
  readonly operator?: string;
  /** Empty where the settings are only inherited by other pods of the resource. */
  readonly parts: readonly PodPart[];
  /** The pod's own security context. A template that runs in several ways has one for each, and there is at least one. */
  readonly podContexts: readonly Value[];
  /** Each hands its `labels` and `annotations` on to the pod, and the earlier wins. The first is the place to add one. */
  readonly metadata: readonly Value[];
  /** Names that place, if it is in another resource. */
  readonly metadataElsewhere?: string;
  /** The fields that become `hostPath` volumes. */
  readonly hostPaths?: readonly Value[];
  /** Strings that hold a patch of the pod's spec. */
  readonly patches?: readonly Value[];
}

/** A container, or several that get their settings in the same way. */
export type PodPart = WrittenPart | UnwrittenPart;

interface PartBase {
  /** Further security contexts that it takes a setting from, where no earlier one has it. */
  readonly merged?: readonly Value[];
  /** The security context that it has, if its own is not set at all. */
  readonly fallback?: Value;
}

/** The resource has a field for its security context. */
export interface WrittenPart extends PartBase {
  readonly field: Value;
}

/** Its security context is set in another place. */
interface UnwrittenPart extends PartBase {
  readonly field?: undefined;
  /** In the plural: "Tekton's own containers". */
  readonly label: string;
  /** A sentence that says what to set. Absent where nothing can be lacking. */
  readonly cure?: string;
}

/** What restricted asks every container to set. */
export interface RestrictedSetting {
  /** Upstream's ID of the check. */
  readonly check: string;
  readonly path: Path;
  readonly text: string;
  readonly isMet: (value: Value) => boolean;
  /** The pod's security context can hold it too. */
  readonly isInherited?: boolean;
}

export const SETTINGS: readonly RestrictedSetting[] = [
  {
    check: 'allowPrivilegeEscalation',
    path: ['allowPrivilegeEscalation'],
    text: 'allowPrivilegeEscalation: false',
    isMet: ({ boolean }) => boolean === false,
  },
  {
    check: 'capabilities_restricted',
    path: ['capabilities', 'drop'],
    text: 'capabilities.drop: [ALL]',
    isMet: ({ strings }) => strings.includes('ALL'),
  },
  {
    check: 'runAsNonRoot',
    path: ['runAsNonRoot'],
    text: 'runAsNonRoot: true',
    isMet: ({ boolean }) => boolean === true,
    isInherited: true,
  },
  {
    check: 'seccompProfile_restricted',
    path: ['seccompProfile', 'type'],
    text: 'seccompProfile.type: RuntimeDefault',
    isMet: (type) => type.isSet && !isUnconfined(type),
    isInherited: true,
  },
];

/** The value that a part ends up with, if any. */
export function settingOf(part: PodPart, path: Path, podContext?: Value): Value | undefined {
  const { field, fallback, merged = [] } = part;
  return [field?.isSet ? field : fallback, ...merged, podContext]
    .map((context) => context?.get(...path))
    .find((value) => value && !value.isUnset);
}

/** Those of the settings that the part is not seen to get. */
export function lackedBy(part: PodPart, { podContexts }: MadePod, settings = SETTINGS): RestrictedSetting[] {
  return settings.filter(({ path, isMet, isInherited }) =>
    podContexts.some((podContext) => {
      const value = settingOf(part, path, isInherited ? podContext : undefined);
      return !value || !isMet(value);
    }),
  );
}

/** A clause, unless the pod is known to get all that restricted asks for. */
export function whyUnchecked(made: MadePod): string | undefined {
  if (!made.operator) return 'its operator may add to it';
  if (made.patches?.length) return 'a patch changes its pod';
  const isOpen = made.hostPaths?.length || made.parts.some((part) => lackedBy(part, made).length > 0);
  return isOpen ? `${made.operator} makes its pod, which is not seen to pass restricted` : undefined;
}

/** Whether the kubelet will test the user of a container's image. */
export function userTestIn(made: MadePod, { securityContext }: Container): 'already' | 'once-hardened' | undefined {
  const part = made.parts.find(({ field }) => field?.path.join() === securityContext.path.join());
  if (!part || !made.operator) return undefined;
  const nonRoot = made.podContexts
    .filter((podContext) => !settingOf(part, ['runAsUser'], podContext))
    .map((podContext) => settingOf(part, ['runAsNonRoot'], podContext));
  if (nonRoot.some((value) => value?.boolean)) return 'already';
  return nonRoot.includes(undefined) ? 'once-hardened' : undefined;
}
