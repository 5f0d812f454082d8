import { CONFIG_NAME } from '../../project/config/config';
import { relativePath } from '../../project/files/paths';
import { trust } from '../../service/actions';
import { signersToTrust } from '../../service/images';
import { apply, fileOf, Refusal, type Task } from './task';

/** Shows who signed an image and, if the user agrees, adds a rule for them to the config. */
export async function trustSigner(task: Task): Promise<string | undefined> {
  const { editor, reviews, documents } = task.session;
  const [file, [, text, issuer, subject]] = [fileOf(task), task.args];
  const { verdicts } = await reviews.of(file);
  const [image, verdict] = [...verdicts].find(([{ use }]) => use.text === text) ?? [];
  const signer = verdict && signersToTrust(verdict).find((each) => each.issuer === issuer && each.subject === subject);
  const reference = image?.use.reference;
  if (!signer || !reference) throw new Refusal('That signer is not known for this image. Verify it again.');

  const repository = `${reference.registry}/${reference.repository}`;
  const source = signer.sourceRepository ? ` Source repository: ${signer.sourceRepository}.` : '';
  const question = `Trust this signer for ${repository}? Subject: ${signer.subject}. Issuer: ${signer.issuer}.${source} Anyone can sign an image, so make sure that this is who should.`;
  if ((await editor.ask(question, { yes: 'Trust', no: 'Cancel' })) !== 'yes') return undefined;

  const review = await reviews.of(file);
  const edit = trust(review, image, signer);
  if (!edit) throw new Refusal(`The rule could not be added to ${CONFIG_NAME}. Add it under images.trust by hand.`);
  if (!review.config.file && !editor.can.createFiles)
    throw new Refusal(`This editor cannot create files. Create an empty ${edit.file}, then try again.`);
  await apply(task, 'Trust this signer', [edit]);
  if (editor.can.showDocument) editor.send(editor.connection.window.showDocument({ uri: documents.uriOf(edit.file) }));
  return `Added a trust rule for ${repository} to ${relativePath(review.project.root, edit.file)}. Save it to keep it.`;
}
