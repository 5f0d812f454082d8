// Finds out more exactly what is at fault, by running a rule again on parts and variants of the object.
import { runBounded } from '../expressions/bounded';
import { asText } from '../expressions/operators';
import type { AdmissionRequest } from '../kubernetes/admission-request';
import { CONTAINER_LISTS, containerOf } from '../kubernetes/pod';
import { isUnknown, orUnknown } from '../kubernetes/tristate';
import { listAt, mapAt, withMapAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import { type Path, startsWith } from '../yaml/value';
import type { Fault, PodRule } from './pod-rule';

/** Any tag that no policy is likely to forbid. */
const ORDINARY_TAG = '1.0.0';

/** All the further runs share the limits of one. If those do not suffice, the faults stay as they are. */
export function narrowed(faults: readonly Fault[], rule: PodRule, request: AdmissionRequest): readonly Fault[] {
  if (faults.length === 0) return faults;
  const { result, isExceeded } = runBounded(() =>
    byContainer(faults, rule, request).map((fault) =>
      fault.path?.at(-1) === 'image' ? { ...fault, isAboutTag: passesWithOtherTag(fault.path, rule, request) } : fault,
    ),
  );
  return isExceeded || isUnknown(result) ? faults : result;
}

function faultsIn(object: DataMap, rule: PodRule, request: AdmissionRequest): readonly Fault[] {
  const variant = { ...request, object: () => object };
  const outcome = orUnknown(() => rule.match(variant)?.run(variant));
  return isUnknown(outcome) ? [] : (outcome?.faults ?? []);
}

function passesWithOtherTag(path: Path, rule: PodRule, request: AdmissionRequest): boolean {
  const containerPath = path.slice(0, -1);
  const container = mapAt(request.object(), ...containerPath);
  const image = asText(container.image ?? '').replace(/(?::[^/]*)?$/, `:${ORDINARY_TAG}`);
  const object = withMapAt(request.object(), containerPath, { ...container, image });
  return !faultsIn(object, rule, request).some((fault) => startsWith(fault.path ?? [], path));
}

/**
 * An expression stops at the first container that fails it, or reads all of them. Running it on each container alone
 * shows which are at fault, and where.
 */
function byContainer(faults: readonly Fault[], rule: PodRule, request: AdmissionRequest): readonly Fault[] {
  const isVague = ({ isGuess, path }: Fault): boolean => isGuess === true && (!path || containerOf(path) !== undefined);
  if (!faults.some(isVague) || !request.template) return faults;
  const path = [...request.template, 'spec'];
  const spec = mapAt(request.object(), ...path);
  const containers = CONTAINER_LISTS.flatMap((list) =>
    listAt(spec, list).map((container, index) => ({ list, container, index })),
  );
  if (containers.length < 2) return faults;

  const own = containers.flatMap(({ list, container, index }) => {
    const alone = { ...spec, initContainers: [], ephemeralContainers: [], containers: [], [list]: [container] };
    const object = withMapAt(request.object(), path, alone);
    const found = faultsIn(object, rule, request);

    const at = [...path, list, 0];
    return found.flatMap((fault) =>
      fault.path && startsWith(fault.path, at) ? { ...fault, path: fault.path.with(at.length - 1, index) } : [],
    );
  });
  return own.length > 0 ? [...faults.filter((fault) => !isVague(fault)), ...own] : faults;
}
