// The two ways from "signed" to "verified": trusting a keyless signer, and trusting a key.
import { PickKeyRequest } from '../../../../shared/messages';
import { Declined } from '../../fix/draft';
import type { TrustedSigner } from '../../fix/trust-rule';
import { relativePath } from '../../project/files/paths';
import { configOf, type ImageInFile, mayTrustKey, signersToTrust } from '../../service/images';
import type { Project } from '../../service/project';
import { keysIn, signerForKey, trustEdit } from '../../service/trust';
import { apply, CommandError, fileOf, type Task } from './task';
import { imagesOfFile, lookUpAll } from './verify';

/** Shows who signed an image and, if the user agrees, adds a rule for them to the config. */
export async function trustSigner(task: Task): Promise<string | undefined> {
  const { editor, session } = task.server;
  const [, text, issuer, subject, attestation] = task.args;
  const found = (await session.lookUps.imagesOf(fileOf(task))).find(({ image }) => image.use.text === text);
  const verdict = found && session.images.stateOf(found).verdict;
  const signer =
    verdict &&
    signersToTrust(verdict).find(
      (one) => one.issuer === issuer && one.subject === subject && one.attestation === attestation,
    );
  if (!found || !signer) throw new CommandError('That signer is not known for this image. Verify it again.');

  const source = signer.sourceRepository ? ` Source repository: ${signer.sourceRepository}.` : '';
  const question = `Trust this signer for ${repositoryOf(found)}? Subject: ${signer.subject}. Issuer: ${signer.issuer}.${source} Anyone can sign an image, so make sure that this is who should.`;
  if ((await editor.ask(question, { yes: 'Trust', no: 'Cancel' })) !== 'yes') return undefined;
  return addRule(task, found.image.use.text, () => ({
    keyless: { issuer: signer.issuer, subject: signer.subject },
    ...(signer.attestation && { attestation: signer.attestation }),
  }));
}

/** Lets the user choose a public key and, if the image verifies with it, adds a rule for it to the config. */
export async function trustKey(task: Task): Promise<string | undefined> {
  const [, text] = task.args;
  const { images } = await imagesOfFile(task);
  const asked = images.filter(({ image }) => (text ?? image.use.text) === image.use.text);
  const found = (await lookUpAll(task, asked, 'when-stale')).find(({ verdict }) => mayTrustKey(verdict));
  if (!found) throw new CommandError('No image here is signed with a key that is not trusted yet.');
  const keyFile = await pickKey(task, found.checked.project);
  return keyFile && addRule(task, found.image.use.text, (now) => signerForKey(now, keyFile));
}

/** Only VS Code has a file dialog. Any other editor gets the project's keys as the answers to a question. */
async function pickKey({ server: { editor } }: Task, project: Project): Promise<string | undefined> {
  const keys = keysIn(project).map((file) => ({ file, label: relativePath(project.root, file) }));
  if (editor.can.customMessages) return (await editor.connection.sendRequest(PickKeyRequest, { keys })) ?? undefined;
  if (keys.length === 0)
    throw new CommandError('The project has no public key. Copy the .pub file into it, and try again.');
  return editor.ask(
    'Which public key signed the image?',
    Object.fromEntries(keys.map(({ file, label }) => [file, label])),
  );
}

/** The user may have taken a while to answer, so the image and its config are looked at again. */
async function addRule(
  task: Task,
  imageText: string,
  signerFor: (found: ImageInFile) => TrustedSigner | Declined,
): Promise<string | undefined> {
  const { editor, session, documents } = task.server;
  const found = (await imagesOfFile(task)).images.find(({ image }) => image.use.text === imageText);
  if (!found) throw new CommandError('The image has changed meanwhile. Try again.');
  const { checked } = found;
  const signer = signerFor(found);
  const result = signer instanceof Declined ? signer : await trustEdit(session.workspace, found, signer, task.signal);
  if (result instanceof Declined) throw new CommandError(`No rule was added, because ${result.reason}.`);

  const { edit, withoutLog } = result;
  if (withoutLog) {
    const question =
      'The signature is valid, but no transparency log vouches for it. Trust it all the same? Signatures made with a stolen key would then leave no public trace.';
    if ((await editor.ask(question, { yes: 'Trust Without the Log', no: 'Cancel' })) !== 'yes') return undefined;
  }
  if (!configOf(found).file && !editor.can.createFiles) {
    throw new CommandError(`This editor cannot create files. Create an empty ${edit.file}, then try again.`);
  }
  await apply(task, 'Add a trust rule', [edit]);
  if (editor.can.showDocument) editor.send(editor.connection.window.showDocument({ uri: documents.uriOf(edit.file) }));
  return `Added a trust rule. Save ${relativePath(checked.project.root, edit.file)} to keep it.`;
}

function repositoryOf({ image: { use } }: ImageInFile): string {
  return `${use.reference?.registry}/${use.reference?.repository}`;
}
