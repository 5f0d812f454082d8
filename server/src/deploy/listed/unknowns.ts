// What a tool takes from outside the repository. Each such value gets a mark, which shows what became of it.
import type { Location } from '../../findings/finding';
import { isDefined } from '../../util/collections';
import { sha256 } from '../../util/digest';
import { readDocuments } from '../../yaml/document';
import { leavesOf } from '../../yaml/paths';
import { NotRendered, PIPE_CURE } from '../not-rendered';
import type { Rendering } from '../target';

/** A mark is plain enough to stand anywhere in YAML. A chart gets it as a placeholder, which no rule takes for a value. */
export const UNKNOWN_MARK = 'podmitunseen';
const MARK = /podmitunseen([\da-f]{8})/g;
const MARK_OR_PLACEHOLDER = /(?:podmitunseen|\$\{UNSEEN_)([\da-f]{8})/g;
const BASE64 = /[A-Za-z\d+/]{24,}={0,2}/g;
/** The fields of a workload in which no text keeps a pod out. Images and policies allow for placeholders themselves. */
const INERT_FIELDS = new Set([
  'env',
  'envFrom',
  'args',
  'command',
  'image',
  'imagePullSecrets',
  'annotations',
  'labels',
  'matchLabels',
  'name',
  'secretName',
  'replicas',
  'schedule',
]);
const JUDGED_TEXT = /\bcontainers:|^kind: *["']?(?:Namespace|\w*Policy)\b/m;

export class Unknowns {
  private readonly reasons = new Map<string, NotRendered>();

  constructor(private readonly nameOf: (file: string) => string) {}

  /** The same for the same place in every run, since Helm's output is kept by its input. */
  mark(reason: string, place: Location, cure = PIPE_CURE): string {
    const key = `${this.nameOf(place.file)} ${place.span.start} ${reason}`;
    const id = sha256(key).slice(0, 8);
    this.reasons.set(id, new NotRendered(reason, place, cure));
    return UNKNOWN_MARK + id;
  }

  /** Those whose marks are in the text. */
  in(text: string): NotRendered[] {
    const ids = new Set(Array.from(text.matchAll(MARK_OR_PLACEHOLDER), ([, id = '']) => id));
    return Array.from(ids, (id) => this.reasons.get(id)).filter(isDefined);
  }

  /** The text. Throws `NotRendered` if a part of it is unknown. */
  known(text: string): string {
    const [reason] = this.in(text);
    if (reason) throw reason;
    return text;
  }

  /**
   * Of those that went into a chart, the ones that may change a verdict. One cannot if the chart prints it, and only
   * where any text would do. One that is not printed may have switched something.
   */
  thatMatter(input: string, { text }: Rendering): NotRendered[] {
    const given = this.in(input);
    if (given.length === 0) return [];
    const printed = this.in(withDecoded(text));
    const judged = readDocuments(text, { select: (one) => JUDGED_TEXT.test(one) })
      .flatMap(({ root }) => leavesOf(root))
      .filter(
        ({ path }) =>
          !path.some((step) => INERT_FIELDS.has(String(step))) || /pod-security|apparmor|seccomp/.test(path.join()),
      )
      .flatMap(({ string = '' }) => this.in(string));
    return given.filter((one) => !printed.includes(one) || judged.includes(one));
  }
}

/** The text, followed by whatever it has in base64. */
export function withDecoded(text: string): string {
  return [text, ...(text.match(BASE64) ?? []).map((encoded) => Buffer.from(encoded, 'base64').toString())].join('\n');
}

export function withUnknownsNamed(text: string): string {
  return text.replace(MARK, 'unknown');
}

export function withPlaceholders(text: string): string {
  return text.replace(MARK, (_, id: string) => `\${UNSEEN_${id}}`);
}
