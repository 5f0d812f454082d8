// Fixes from a policy: where a pattern spells out a value, that value is set.
import { asText } from '../expressions/operators';
import type { Mode, Proposal } from '../findings/finding';
import { decision, remove, set, SIDE_EFFECTS } from '../rules/proposals';
import { isDefined } from '../util/collections';
import { listOf } from '../util/words';
import type { Change } from '../yaml/edit';
import { type Data, isDataList, type Scalar } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import type { PatternViolation } from './pod-rule';

/**
 * The settings that only tighten a `securityContext`, each with what it may stop. The bulk fix adds no others. A UID is
 * never among them, because the right one depends on the image.
 */
const TIGHTENING = new Map([
  ['readOnlyRootFilesystem true', 'the program can then write only to its volumes'],
  ['runAsNonRoot true', SIDE_EFFECTS.runAsNonRoot],
  ['allowPrivilegeEscalation false', SIDE_EFFECTS.allowPrivilegeEscalation],
  ['capabilities.drop ["ALL"]', SIDE_EFFECTS.capabilities],
  ['seccompProfile.type "RuntimeDefault"', SIDE_EFFECTS.seccompProfile],
  ['privileged false', undefined],
  ['procMount "Default"', undefined],
]);

/** A pattern may quote what the API server takes only as a boolean or a number. */
const TEXT_FIELDS = new Set<string | number>(
  'labels annotations nodeSelector env args command seLinuxOptions sysctls'.split(' '),
);

function typedFor(path: Path, value: Scalar): Data {
  const text = String(value);
  if (path.some((step) => TEXT_FIELDS.has(step))) return text;
  return /^(?:true|false|\d+)$/.test(text) ? (JSON.parse(text) as Data) : value;
}

/** `written` gives the field of the resource that a path of the request's object stands for. */
export function proposalsFor(
  unmet: readonly PatternViolation[],
  written: (path: Path) => Value,
  mode: Mode,
): Proposal[] {
  const [first] = unmet;
  if (first?.isForbidden) {
    const field = written(first.path);
    return field.isSet ? [decision(`Remove ${field.step}, which the policy forbids`, remove(field))] : [];
  }
  if (!first?.settings) return [];
  const settings = unmet.flatMap((violation) =>
    (violation.settings ?? []).map((setting) => {
      const path = violation.path.concat(setting.path);
      const value = typedFor(path, setting.value);
      return { field: written(path), value: setting.isItem ? [value] : value };
    }),
  );
  if (settings.some(({ field }) => field.path.includes(-1))) return [];

  const names = settings.map(
    ({ field, value }) =>
      `${settingName(field)}: ${isDataList(value) ? `[${value.map(asText).join()}]` : asText(value)}`,
  );
  const keys = settings.map(({ field, value }) => `${settingName(field)} ${JSON.stringify(value)}`);
  const caveats = keys.map((key) => TIGHTENING.get(key)).filter(isDefined);
  const title = `Set ${listOf(names)}${caveats.length > 0 ? ` (${caveats.join('; ')})` : ', as the policy asks'}`;
  const onlyAdds = settings.every(({ field }) => field.isUnset && field.path.includes('securityContext'));
  const safe = mode !== 'audit' && onlyAdds && keys.every((key) => TIGHTENING.has(key));
  // Another fix may add to the same list, and the two then agree.
  const changes = settings.map(({ field, value }): Change =>
    isDataList(value) && field.isUnset
      ? { op: 'append', path: field.path, value: value[0] ?? null }
      : set(field, value),
  );
  return [{ title, changes, safe, caveats }];
}

/** The path below the security context, or else the last key. */
export function settingName({ path }: Value): string {
  const at = path.lastIndexOf('securityContext');
  const keys = path.slice(at + 1).filter((step) => typeof step === 'string');
  return at >= 0 && keys.length > 0 ? keys.join('.') : (keys.at(-1) ?? 'securityContext');
}
