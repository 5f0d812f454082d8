// What the lightbulb offers for an image.
import { type CodeAction, CodeActionKind, type Range } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { COMMANDS } from '../../../shared/messages';
import type { ImageReport } from '../engine/report';
import { imageDigest, imageTag } from '../rules/images';
import { pins } from '../service/fixes';
import { partsOf, partsOfOthers } from '../service/image-parts';
import { type ImageInFile, labelOf, pinnable, type VerifiedImage } from '../service/images';
import type { FileState } from '../service/file-state';
import { failedPolicy, failedTrustRule, ignoreFix, trustChoices } from '../service/trust';
import { type ActionRequest, commandAction, type Diagnosed, editAction, near } from './actions';
import { spanOf } from './documents';
import { workspaceEdit } from './edits';

/** The images that the range is on, or on a part of. */
export function imagesNear(
  { report, text }: Pick<FileState, 'report' | 'text'>,
  lines: TextDocument,
  range: Range,
): ImageReport[] {
  const rendered = report.images
    .filter(({ via }) => via.length > 0)
    .map((image) => ({ image, span: image.span, reference: image.use.text }));
  const places = [
    ...report.images.map((image) => ({ image, span: image.span })),
    ...partsOf(rendered, text, spanOf(lines, range).start),
  ];
  return [...new Set(near(places, lines, range).map(({ image }) => image))];
}

/** The images that have their result in another file, and a part where the range is. */
export function othersNear({ imagesElsewhere, text }: FileState, lines: TextDocument, range: Range): ImageInFile[] {
  const others = Array.from(imagesElsewhere.keys(), (found) => ({
    found,
    keys: found.keys,
    reference: found.image.use.text,
  }));
  return [...new Set(partsOfOthers(others, text, spanOf(lines, range).start).map(({ found }) => found))];
}

export async function imageActions(
  request: ActionRequest,
  found: ImageInFile,
  diagnosed: Diagnosed,
): Promise<CodeAction[]> {
  const { server, uri } = request;
  const { verdict } = server.session.images.stateOf(found);
  if (!found.image.use.reference || server.preferences.imagesForbidden) return [];
  const verify = commandAction('Verify image signatures', COMMANDS.verifyImages, uri);
  if (!verdict || verdict.status === 'unknown') return [verify];

  const [toPin] = pinnable([{ ...found, verdict }]);
  if (toPin) return pinActions(request, toPin, diagnosed);
  const actions = await trustActions(request, { ...found, verdict });
  if (verdict.tag?.current) {
    const why = `the tag's image is not verified (${labelOf(verdict.tag.current)})`;
    return [...actions, commandAction(`No new pin: ${why}`, COMMANDS.explain, imageTag.id)];
  }
  return verdict.tag && verdict.tag.state !== 'missing' ? [...actions, verify] : actions;
}

async function pinActions(
  { server, uri, signal }: ActionRequest,
  found: VerifiedImage,
  diagnosed: Diagnosed,
): Promise<CodeAction[]> {
  const { image, verdict } = found;
  const { text } = image.use;
  const [{ id }, title] = verdict.replaces ? [imageTag, 'Pin again'] : [imageDigest, 'Pin to verified digest'];
  const wantDigest = [...diagnosed].filter(([{ rule, span }]) => rule === id && span.start === image.span.start);
  const diagnostics = wantDigest.map(([, diagnostic]) => diagnostic);
  if (verdict.pinWarning) {
    return [
      {
        ...commandAction(`${title} (a policy would no longer cover the image)`, COMMANDS.pinImages, uri, text),
        diagnostics,
      },
    ];
  }
  const { edits, declined } = await pins(server.session.workspace, [found], signal);
  if (declined[0]) return [commandAction(`No pin: ${declined[0].reason}`, COMMANDS.explain, id)];
  return editAction(server, { title, edits, preferred: diagnostics.length > 0 }, diagnostics);
}

/** For an image that does not verify. */
async function trustActions({ server, uri, signal }: ActionRequest, found: VerifiedImage): Promise<CodeAction[]> {
  const { workspace } = server.session;
  const { verdict } = found;
  const { text } = found.image.use;
  // For such an image, the command says why no key can help, and opens the policy.
  if (verdict.status === 'rejected' && failedPolicy(verdict))
    return [
      commandAction('Open the policy that it fails (no trust rule overrides that)', COMMANDS.trustKey, uri, text),
    ];

  const { signers, key } = await trustChoices(workspace, found, signal);
  const isCovered = failedTrustRule(verdict) !== undefined;
  const actions = signers.map(({ issuer, subject, attestation }) => {
    const verb = isCovered ? 'Trust this signer besides the rule that covers it' : 'Trust this signer';
    const title = `${verb}: ${subject}${attestation ? `, for ${attestation}` : ''}`;
    return commandAction(
      title,
      COMMANDS.trustSigner,
      uri,
      text,
      issuer,
      subject,
      ...(attestation ? [attestation] : []),
    );
  });
  const keyTitle = isCovered ? 'Trust a public key besides the rule that covers it…' : 'Trust a public key…';
  if (key) actions.push(commandAction(keyTitle, COMMANDS.trustKey, uri, text));
  const ignore = await ignoreFix(workspace, found, signal);
  const edit = ignore && workspaceEdit(server, ignore.edits);
  if (edit) actions.push({ title: ignore.title, kind: CodeActionKind.QuickFix, edit });
  return actions;
}
