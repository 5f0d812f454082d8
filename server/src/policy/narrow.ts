// Finds out more exactly what is at fault, by running a rule again on parts and variants of the object.
import { runBounded } from '../expressions/bounded';
import { asText } from '../expressions/operators';
import type { AdmissionRequest } from '../kubernetes/admission-request';
import { CONTAINER_LISTS, containerOf } from '../kubernetes/pod';
import { isUnknown, orUnknown } from '../kubernetes/tristate';
import { listAt, mapAt, withMapAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import { type Path, startsWith } from '../yaml/value';
import type { PolicyViolation, PodRule } from './pod-rule';

/** Any tag that no policy is likely to forbid. */
const ORDINARY_TAG = '1.0.0';

/** All the further runs share the limits of one. If those do not suffice, the violations stay as they are. */
export function narrowed(
  violations: readonly PolicyViolation[],
  rule: PodRule,
  request: AdmissionRequest,
): readonly PolicyViolation[] {
  if (violations.length === 0) return violations;
  const { result, isExceeded } = runBounded(() =>
    byContainer(violations, rule, request).map((violation) =>
      violation.path?.at(-1) === 'image'
        ? { ...violation, isAboutTag: passesWithOtherTag(violation.path, rule, request) }
        : violation,
    ),
  );
  return isExceeded || isUnknown(result) ? violations : result;
}

function violationsIn(object: DataMap, rule: PodRule, request: AdmissionRequest): readonly PolicyViolation[] {
  const variant = { ...request, object: () => object };
  const outcome = orUnknown(() => rule.match(variant)?.run(variant));
  return isUnknown(outcome) ? [] : (outcome?.violations ?? []);
}

function passesWithOtherTag(path: Path, rule: PodRule, request: AdmissionRequest): boolean {
  const containerPath = path.slice(0, -1);
  const container = mapAt(request.object(), ...containerPath);
  const image = asText(container.image ?? '').replace(/(?::[^/]*)?$/, `:${ORDINARY_TAG}`);
  const object = withMapAt(request.object(), containerPath, { ...container, image });
  return !violationsIn(object, rule, request).some((violation) => startsWith(violation.path ?? [], path));
}

/**
 * An expression stops at the first container that fails it, or reads all of them. Running it on each container alone
 * shows which are at fault, and where.
 */
function byContainer(
  violations: readonly PolicyViolation[],
  rule: PodRule,
  request: AdmissionRequest,
): readonly PolicyViolation[] {
  const isVague = ({ isGuess, path }: PolicyViolation): boolean =>
    isGuess === true && (!path || containerOf(path) !== undefined);
  if (!violations.some(isVague) || !request.template) return violations;
  const path = [...request.template, 'spec'];
  const spec = mapAt(request.object(), ...path);
  const containers = CONTAINER_LISTS.flatMap((list) =>
    listAt(spec, list).map((container, index) => ({ list, container, index })),
  );
  if (containers.length < 2) return violations;

  const own = containers.flatMap(({ list, container, index }) => {
    const alone = { ...spec, initContainers: [], ephemeralContainers: [], containers: [], [list]: [container] };
    const object = withMapAt(request.object(), path, alone);
    const found = violationsIn(object, rule, request);

    const at = [...path, list, 0];
    return found.flatMap((violation) =>
      violation.path && startsWith(violation.path, at)
        ? { ...violation, path: violation.path.with(at.length - 1, index) }
        : [],
    );
  });
  return own.length > 0 ? [...violations.filter((violation) => !isVague(violation)), ...own] : violations;
}
