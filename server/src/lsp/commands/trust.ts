// The two ways to "verified": trusting a keyless signer, and trusting a key.
import { Position } from 'vscode-languageserver';
import { PickKeyRequest } from '../../../../shared/messages';
import { Declined } from '../../fix/draft';
import { releasePattern, type TrustedSigner } from '../../fix/trust-rule';
import type { FailedRule } from '../../images/result';
import { repositoryOf } from '../../kubernetes/image-reference';
import { relativePath } from '../../project/files/paths';
import { configOf, type ImageInFile, labelOf, shortened, summarize, type VerifiedImage } from '../../service/images';
import {
  coveringRule,
  failedPolicy,
  type KeylessSigner,
  keysIn,
  signerForKey,
  trustChoices,
  trustEdit,
} from '../../service/trust';
import { uniqueBy } from '../../util/collections';
import { rangeOf } from '../documents';
import { imagesNear } from '../image-actions';
import { notice } from '../markup';
import { apply, CommandError, fileOf, type Task } from './task';
import { imagesOfFile, lookUpAll } from './verify';

/** Shows who signed an image and, if the user agrees, adds a rule for them to the config. */
export async function trustSigner(task: Task): Promise<string | undefined> {
  const { editor } = task.server;
  const [, text, issuer, subject, attestation] = task.args;
  const known = await knownSigner(
    task,
    text,
    (one) => one.issuer === issuer && one.subject === subject && one.attestation === attestation,
  );
  if (!known) throw new CommandError('That signer is not known for this image. Verify it again.');

  const { found, signer } = known;
  const pattern = releasePattern(signer.subject);
  const question = [
    `Trust this signer for ${scopeOf(found)}? Subject: ${signer.subject}. Issuer: ${signer.issuer}.`,
    signer.sourceRepository && `Source repository: ${signer.sourceRepository}.`,
    pattern && 'The next release will have another tag. For every release, the subject ends in @refs/tags/* instead.',
    describeCovering(found),
    'Anyone can sign an image, so make sure that this is who should.',
  ];
  const answers: Record<string, string> = pattern
    ? { every: 'Trust Every Release', one: 'Trust Only This Release' }
    : { one: 'Trust' };
  const answer = await editor.ask(question.filter(Boolean).join(' '), { ...answers, no: 'Cancel' });
  if (!answer || answer === 'no') return undefined;
  return addRule(task, found, () => ({
    keyless: { issuer: signer.issuer, subject: signer.subject },
    attestation: signer.attestation,
    everyRelease: answer === 'every',
  }));
}

/** An image may stand in a file several times, with a verdict for each namespace and cluster. */
async function knownSigner(
  task: Task,
  text: unknown,
  isWanted: (signer: KeylessSigner) => boolean,
): Promise<{ found: ImageInFile; signer: KeylessSigner } | undefined> {
  const { session } = task.server;
  for (const found of await session.lookUps.imagesOf(fileOf(task))) {
    const { verdict } = session.images.stateOf(found);
    if (!verdict || found.image.use.text !== text) continue;
    const { signers } = await trustChoices(session.workspace, { ...found, verdict }, task.signal);
    const signer = signers.find(isWanted);
    if (signer) return { found, signer };
  }
  return undefined;
}

/** Lets the user choose a public key and, if the image verifies with it, adds a rule for it to the config. */
export async function trustKey(task: Task): Promise<string | undefined> {
  const found = await chooseImage(task);
  const keyFile = found && (await pickKey(task, found));
  if (!found || !keyFile) return undefined;
  return addRule(task, found, (now) => signerForKey(now, keyFile));
}

/** Of the images that the command is about, the one that a key may verify. If there are several, the user says which. */
async function chooseImage(task: Task): Promise<ImageInFile | undefined> {
  const { editor, session } = task.server;
  const images = await lookUpAll(task, await imagesAsked(task), 'when-stale');
  const choices = await Promise.all(images.map((found) => trustChoices(session.workspace, found, task.signal)));
  const keyed = uniqueBy(
    images.filter((_, index) => choices[index]?.key),
    nameOf,
  );
  if (keyed.length === 1) return keyed[0];
  if (keyed.length > 1) {
    const answers = Object.fromEntries(keyed.map((found) => [nameOf(found), notice(nameOf(found), editor.secrets())]));
    const chosen = await editor.ask('Trust a public key for which image?', answers);
    return keyed.find((found) => nameOf(found) === chosen);
  }

  const distinct = uniqueBy(images, nameOf);
  if (distinct.length > 1) {
    const counts = summarize(distinct.map(({ verdict }) => verdict));
    throw new CommandError(
      `No key can be tried on any of these images: ${counts}. Put the cursor on one to learn why.`,
    );
  }
  const found = images.find(({ verdict }) => failedPolicy(verdict)) ?? images[0];
  if (!found) throw new CommandError('This file has no images.');
  const policy = failedPolicy(found.verdict);
  if (policy) showRule(task, policy);
  throw new CommandError(whyNoKey(found, choices[images.indexOf(found)]?.signers[0]));
}

/** The image that the second argument names or points at. With the cursor on none, all of the file. */
async function imagesAsked(task: Task): Promise<ImageInFile[]> {
  const [, target] = task.args;
  const { images, unchecked } = await imagesOfFile(task);
  if (images.length === 0 && unchecked.length > 0) throw new CommandError(`No image was found. ${unchecked.join(' ')}`);
  if (typeof target === 'string') {
    const named = images.filter(({ image }) => image.use.text === target);
    if (named.length === 0) throw new CommandError(`This file no longer has the image ${target}.`);
    return named;
  }
  const file = fileOf(task);
  const own = images.find(({ checked }) => checked.file === file)?.checked;
  if (!own || !Position.is(target)) return images;
  const atCursor = imagesNear(own, task.server.documents.linesOf(file, own.text), { start: target, end: target });
  return atCursor.length > 0 ? atCursor.map((image) => ({ checked: own, image })) : images;
}

function whyNoKey(found: VerifiedImage, keyless: KeylessSigner | undefined): string {
  const { verdict } = found;
  const name = nameOf(found);
  const policy = failedPolicy(verdict);
  if (policy) {
    const verb = policy.mode === 'audit' ? 'reports' : 'refuses';
    return `${policy.label} ${verb} ${name}. No rule in .podmit.yaml overrides a policy of the cluster: change the policy, or sign the image as it demands.`;
  }
  if (verdict.status === 'verified') return `${name} is verified already. ${verdict.detail}`;
  if (verdict.status === 'unknown')
    return `No key was tried, because there is no result for ${name}. ${verdict.detail}`;
  if (keyless)
    return `${name} is signed by ${keyless.subject}, and not with a key. Choose "Trust this signer" from its lightbulb.`;
  return `No public key would verify ${name} (${labelOf(verdict)}). ${verdict.detail}`;
}

function showRule({ server: { editor, documents, session } }: Task, { source }: FailedRule): void {
  const { file, span } = source;
  const text = file && session.workspace.files.read(file).text;
  if (!file || !text || !editor.can.showDocument) return;
  const selection = rangeOf(documents.linesOf(file, text), span);
  editor.send(editor.connection.window.showDocument({ uri: documents.uriOf(file), selection }));
}

/** Only VS Code has a file dialog. Any other editor gets the project's keys as the answers to a question. */
async function pickKey({ server: { editor } }: Task, found: ImageInFile): Promise<string | undefined> {
  const { project } = found.checked;
  const question = `Which public key signed ${nameOf(found)}?`;
  const keys = keysIn(project).map((file) => ({ file, label: relativePath(project.root, file) }));
  if (editor.can.customMessages) {
    const title = notice(question, editor.secrets());
    return (await editor.connection.sendRequest(PickKeyRequest, { title, keys })) ?? undefined;
  }
  if (keys.length === 0)
    throw new CommandError(
      `The project has no public key to try on ${nameOf(found)}. Copy the .pub file into it, and try again.`,
    );
  return editor.ask(question, Object.fromEntries(keys.map(({ file, label }) => [file, label])));
}

/** The user may have taken a while to answer, so the image and its config are looked at again. */
async function addRule(
  task: Task,
  asked: ImageInFile,
  signerFor: (found: ImageInFile) => TrustedSigner | Declined,
): Promise<string | undefined> {
  const { editor, session, documents } = task.server;
  const name = nameOf(asked);
  const found = (await imagesOfFile(task)).images.find((one) => identityOf(one) === identityOf(asked));
  if (!found) throw new CommandError(`${name} has changed meanwhile. Try again.`);
  const signer = signerFor(found);
  const result = signer instanceof Declined ? signer : await trustEdit(session.workspace, found, signer, task.signal);
  if (result instanceof Declined) throw new CommandError(`No rule was added for ${name}, because ${result.reason}.`);

  const { edit, withoutLog } = result;
  // The question about a keyless signer has named the other rule already.
  const covering = 'key' in signer ? describeCovering(found) : undefined;
  if (withoutLog || covering) {
    const question = [
      `The signature of ${name} is valid${withoutLog ? ', but no transparency log vouches for it' : ''}.`,
      `Trust ${'key' in signer ? 'this key' : 'its signer'} for ${scopeOf(found)}?`,
      covering,
      withoutLog && 'Without the log, signatures made with a stolen key would leave no public trace.',
    ];
    const answers = { yes: withoutLog ? 'Trust Without the Log' : 'Trust', no: 'Cancel' };
    if ((await editor.ask(question.filter(Boolean).join(' '), answers)) !== 'yes') return undefined;
  }
  if (!configOf(found).file && !editor.can.createFiles) {
    throw new CommandError(`This editor cannot create files. Create an empty ${edit.file}, then try again.`);
  }
  await apply(task, 'Add a trust rule', [edit]);
  if (editor.can.showDocument) editor.send(editor.connection.window.showDocument({ uri: documents.uriOf(edit.file) }));
  return `Added a trust rule for ${scopeOf(found)}. Save ${relativePath(found.checked.project.root, edit.file)} to keep it.`;
}

function describeCovering(found: ImageInFile): string | undefined {
  const patterns = coveringRule(found)?.images.join(', ');
  return (
    patterns &&
    `The rule for ${patterns} already covers this image and rejects it. That rule stays, so remove it if its signer is retired.`
  );
}

/** Policies and configs tell namespaces and clusters apart. */
function identityOf({ checked, image: { use, clusters } }: ImageInFile): string {
  return JSON.stringify([checked.file, use.text, use.namespace, use.resource.kind, clusters]);
}

function nameOf({ image }: ImageInFile): string {
  return shortened(image.use.text);
}

/** What a new rule would cover. */
function scopeOf({ image: { use } }: ImageInFile): string {
  return use.reference ? repositoryOf(use.reference) : use.text;
}
