import { findingAt, type Finding, type Violation } from '../findings/finding';
import type { Document } from '../yaml/document';
import { mayHold, mentionedKinds } from '../yaml/split';
import type { Rule } from './rule';

export const unreadable: Rule = {
  id: 'unreadable',
  group: 'Manifest',
  risk: 'low',
  summary: 'A manifest could not be read, so it was not checked.',
  details: `The document has a syntax error, is nested deeper than 200 levels, or has aliases that stand for more than
100,000 values. Or the file is over 50 MB, is in an unknown encoding or cannot be opened. An unread file is never reported as clean. Other documents of the file are still
checked, and so are the explicit values above a syntax error.

kubectl refuses a few things that YAML allows, such as a \`?\` in unquoted text within \`{ }\`. Podmit reports those here.
See [how YAML is read](../pod-security.md#how-yaml-is-read).`,
  fix: `None. To skip a file that is no manifest, list it under \`exclude\` in \`.podmit.yaml\`.`,
  bad: `apiVersion: v1
kind: Pod
metadata:
  name: "web`,
  good: `apiVersion: v1
kind: Pod
metadata:
  name: web`,
  whyNoFix: 'the text cannot be read as it is',
  isAboutForm: true,
  checkDocument: checkSyntax,
};

const MAX_UNDERLINED = 80;

function checkSyntax(document: Document, isWanted: (kind: string) => boolean): Violation[] {
  const { problem, templated, root, text } = document;
  // A template need not be YAML until it is rendered.
  if (!problem || (templated && !root.isUnset)) return [];
  // A broken file that is no manifest is not ours to report.
  if (!mayHold(text, isWanted) || !mentionedKinds(text).some(isWanted)) return [];
  const start = Math.min(problem.start, document.end - 1);
  const end = Math.min(Math.max(problem.end, start + 1), start + MAX_UNDERLINED, document.end);
  const message = `This document was not checked. ${problem.message}.`;
  return [{ field: root, span: { start, end }, message, proposals: [] }];
}

/** For a file that could not be read at all. `why` is a sentence without its full stop. */
export function fileUnreadable(why: string): Finding {
  return findingAt(unreadable.id, 'enforce', { start: 0, end: 0 }, `This file was not checked. ${why}.`);
}
