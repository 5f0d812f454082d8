// What the lightbulb offers for an image.
import type { CodeAction, Range } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { COMMANDS } from '../../../shared/messages';
import type { ImageReport } from '../engine/report';
import { imageDigest } from '../rules/images';
import { pins } from '../service/fixes';
import { digestToPin, mayTrustKey, signersToTrust } from '../service/images';
import type { FileState } from '../service/session';
import { type ActionRequest, commandAction, type Diagnosed, editAction, near } from './actions';

export function imagesNear({ report }: FileState, lines: TextDocument, range: Range): ImageReport[] {
  return near(report.images, lines, range);
}

export async function imageActions(
  { server, state, uri, signal }: ActionRequest,
  image: ImageReport,
  diagnosed: Diagnosed,
): Promise<CodeAction[]> {
  const { text, reference } = image.use;
  const verdict = state.images.get(image)?.verdict;
  if (!reference || server.preferences.imagesForbidden) return [];
  if (!verdict || verdict.status === 'unknown')
    return [commandAction('Verify image signatures', COMMANDS.verifyImages, uri)];

  if (!digestToPin(image, verdict)) {
    const trustSigners = signersToTrust(verdict).map(({ issuer, subject, attestation }) => {
      const title = `Trust this signer: ${subject}${attestation ? `, for ${attestation}` : ''}`;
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
    const trustKey = mayTrustKey(verdict) ? [commandAction('Trust a public key…', COMMANDS.trustKey, uri, text)] : [];
    return [...trustSigners, ...trustKey];
  }

  const wantDigest = [...diagnosed].filter(
    ([{ rule, span }]) => rule === imageDigest.id && span.start === image.span.start,
  );
  const diagnostics = wantDigest.map(([, diagnostic]) => diagnostic);
  const title = 'Pin to verified digest';
  if (verdict.pinWarning) {
    return [
      {
        ...commandAction(`${title} (a policy would no longer cover the image)`, COMMANDS.pinImages, uri, text),
        diagnostics,
      },
    ];
  }
  const { edits, declined } = await pins(server.session.workspace, [{ checked: state, image, verdict }], signal);
  if (declined[0]) return [commandAction(`No pin: ${declined[0].reason}`, COMMANDS.explain, imageDigest.id)];
  return editAction(server, { title, edits, preferred: diagnostics.length > 0 }, diagnostics);
}
