// Follows a kustomization through its bases and components.
import type { Location } from '../../findings/finding';
import { getOrCompute } from '../../util/collections';
import { NotRendered } from '../not-rendered';
import type { Sources } from '../sources';
import { readKustomization } from './kustomization';
import type { Kustomization, PatchStep, Transform } from './model';

/** One inclusion of a file of resources, and what is done to it on the way up, in order. */
interface Member {
  readonly file: string;
  readonly transforms: Transform[];
}

export interface OverlayTree {
  readonly kustomizations: readonly Kustomization[];
  readonly members: readonly Member[];
  readonly patches: readonly PatchStep[];
  /** For each kustomization and file of resources that a remote base leads to: the line that names the first such base. */
  readonly namedAt: ReadonlyMap<string, Location>;
  readonly refusal?: NotRendered;
}

/** Bases that each include the next twice would otherwise take for ever. */
const MAX_INCLUSIONS = 2000;

const readFrom = new WeakMap<Sources, Map<string, Kustomization>>();

export function kustomizationAt(file: string, sources: Sources): Kustomization {
  const read = getOrCompute(readFrom, sources, () => new Map<string, Kustomization>());
  return getOrCompute(read, file, () => readKustomization(file, sources));
}

/** `additions` is a file with further fields for the top kustomization. */
export function readTree(top: string, sources: Sources, additions?: string): OverlayTree {
  const kustomizations = new Set<Kustomization>();
  const namedAt = new Map<string, Location>();
  let refusal: NotRendered | undefined;
  let inclusions = 0;

  /** A component works on what its parent has gathered; a base starts from nothing. */
  const gather = (file: string, members: Member[], trail: readonly string[]): Member[] => {
    if (trail.includes(file) || ++inclusions > MAX_INCLUSIONS) {
      const fault = trail.includes(file) ? 'includes itself' : `is past the limit of ${MAX_INCLUSIONS} bases`;
      refusal ??= new NotRendered(`${sources.guard.name(file)} ${fault}`);
      return members;
    }
    const kustomization =
      file === top && additions ? readKustomization(file, sources, additions) : kustomizationAt(file, sources);
    kustomizations.add(kustomization);
    refusal ??= kustomization.refusal;
    for (const step of kustomization.steps) {
      const line = namedAt.get(file) ?? ('namedAt' in step && sources.isFetched(step.file) ? step.namedAt : undefined);
      if (line && 'file' in step && sources.isFetched(step.file) && !namedAt.has(step.file))
        namedAt.set(step.file, line);
      switch (step.type) {
        case 'resources':
          members.push({ file: step.file, transforms: [] });
          break;
        case 'base':
          members.push(...gather(step.file, [], [...trail, file]));
          break;
        case 'component':
          gather(step.file, members, [...trail, file]);
          break;
        default:
          for (const member of members) member.transforms.push(step);
      }
    }
    return members;
  };

  const members = gather(top, [], []);
  const patches = [...kustomizations].flatMap(({ steps }) => steps.filter((step) => step.type === 'patch'));
  return { kustomizations: [...kustomizations], members, patches, namedAt, refusal };
}

/** The line that stands for a file of a remote base. */
export function standInFor(file: string, { namedAt }: OverlayTree, { guard }: Sources): Location | undefined {
  const top = guard.topOf(file);
  return namedAt.get(file) ?? [...namedAt].find(([other]) => guard.topOf(other) === top)?.[1];
}
