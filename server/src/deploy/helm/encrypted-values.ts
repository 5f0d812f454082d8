// Values files that SOPS has encrypted. Their keys can be read, and their values cannot.
import { leavesOf } from '../../yaml/paths';
import { formatPath, type Value } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import type { Sources } from '../sources';
import type { Rendering } from '../target';

const SECURITY_KEY = /securityContext|host(?:Network|PID|IPC|Path|Port)|privileged/i;

export function isEncrypted(text: string): boolean {
  return text.includes('ENC[') && /^\s*"?sops"?:/m.test(text);
}

/**
 * A rendering that was made without these files, which may be missing. A password changes no verdict, but a switch or
 * a security setting may, so those get a note.
 */
export function withoutSecrets(rendering: Rendering, files: readonly string[], sources: Sources): Rendering {
  const isTelling = ({ path, string, boolean }: Value): boolean =>
    path[0] !== 'sops' &&
    (boolean !== undefined || string?.endsWith(',type:bool]') === true || SECURITY_KEY.test(path.join()));
  const notes = files.flatMap((file) => {
    const value = sources.isFile(file) ? leavesOf(sources.document(file).root).find(isTelling) : undefined;
    if (!value) return [];
    const reason = `its value ${formatPath(value.path)} is among the secrets of ${sources.guard.name(file)}`;
    const place = { file, span: value.keySpan ?? value.focus };
    return new NotRendered(reason, place, 'Move that value to a file that is not encrypted.');
  });
  return {
    ...rendering,
    unreadValues: [...(rendering.unreadValues ?? []), ...files.map((file) => sources.guard.name(file))],
    unrenderedParts: [...(rendering.unrenderedParts ?? []), ...notes],
  };
}
