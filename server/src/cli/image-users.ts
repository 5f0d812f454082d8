// The look-up of images' users for `fix` and `namespaces`, and the question that offers it.
import { createInterface } from 'node:readline/promises';
import { mergeFindings } from '../engine/report';
import { inFileOrder } from '../findings/finding';
import { type ImageRisk, imagesAtRisk } from '../findings/fix';
import { parseImageReference } from '../kubernetes/image-reference';
import type { ImageUse } from '../kubernetes/image-use';
import { checkImageUser, type ImageUser } from '../rules/image-user';
import type { CheckedFile } from '../service/check-file';
import { cachedUser, type ImageUsers, lookUpUsers } from '../service/image-users';
import { isDefined } from '../util/collections';
import { counted, listOf } from '../util/words';
import { lookUpTerms } from './images';
import { UsageError } from './options';
import type { Run } from './run';
import { printLines, showProgress } from './terminal';

const MOST_NAMED = 3;
const MEGABYTE = 2 ** 20;

export class UserLookUps {
  private readonly known = new Map<string, ImageUser | undefined>();

  /** With `agreed`, any other image is looked for only in the cache. */
  constructor(
    private readonly run: Run,
    private readonly agreed?: readonly string[],
  ) {}

  readonly lookUp = async (images: readonly ImageUse[]): Promise<ImageUsers> => {
    const { workspace, options } = this.run;
    const asked = images.filter(({ text }) => this.agreed?.includes(text) ?? true);
    const users = await lookUpUsers(workspace, asked, {
      ...lookUpTerms(options),
      progress(done, total, bytes) {
        const layers = bytes >= MEGABYTE ? `, ${Math.round(bytes / MEGABYTE)} MB of layers read` : '';
        showProgress(`Looking up the users of images: ${done} of ${total}${layers}`);
      },
    }).finally(() => showProgress(''));
    for (const use of images) this.known.set(use.text, users.get(use.text) ?? (await cachedUser(workspace, use)));
    return this.known;
  };

  /** The same file, with a finding for each pod that is now known not to start. The summary names what is not known. */
  withFindings(checked: CheckedFile): CheckedFile {
    const { report, analysis } = checked;
    const found = report.images.flatMap(({ use, span, via, clusters }) => {
      const { written, isUnknown, fault } = this.known.get(use.text) ?? {};
      if (isUnknown && use.userTested === 'already')
        this.run.warnings.add(`It is not known whether ${use.text} starts under runAsNonRoot, as it ${fault}.`);
      return checkImageUser(use, span, written).map((finding) => ({ ...finding, via, clusters, cause: use.text }));
    });
    const audible = mergeFindings(found).filter(({ rule, span }) => !analysis.silences(rule, span));
    if (audible.length === 0) return checked;
    return { ...checked, report: { ...report, findings: inFileOrder([...report.findings, ...audible]) } };
  }
}

/** The images that are about to get `runAsNonRoot` with no known user, if a person wants them looked up. */
export async function offerLookUp(run: Run, risks: readonly ImageRisk[]): Promise<string[] | undefined> {
  const { stdin, stdout, stderr, env } = process;
  const isAttended = stdin.isTTY && stdout.isTTY && stderr.isTTY && !run.piped && /^(?:|0|false)$/i.test(env.CI ?? '');
  const images = imagesAtRisk(risks.filter(({ caveat }) => caveat === undefined));
  const hosts = new Set(images.map((image) => parseImageReference(image)?.registry).filter(isDefined));
  if (!isAttended || hosts.size === 0) return undefined;

  const lines = [
    `The fix sets runAsNonRoot for ${counted(images.length, 'image')} whose user is not known: ${listOf(images, MOST_NAMED)}.`,
    'One that runs as root, or under a name, would then not start.',
    `Podmit can ask ${listOf([...hosts], MOST_NAMED)}, with your Docker logins where they need one.`,
  ];
  printLines(
    lines.map((line) => run.mask(line)),
    stderr,
  );
  // The terminal edits the line itself, so Ctrl+C ends the command as it does at any other time.
  const reader = createInterface({ input: stdin, terminal: false });
  const ask = (): boolean => stderr.write('Look up the users first? [Y/n] ');
  ask();
  try {
    for await (const answer of reader) {
      if (/^\s*(?:|y|yes)\s*$/i.test(answer)) return images;
      if (/^\s*no?\s*$/i.test(answer)) return undefined;
      ask();
    }
  } finally {
    reader.close();
  }
  throw new UsageError('there was no answer, so nothing was changed');
}
