import type { Rule } from './rule';

export const MAX_FILE_BYTES = 50_000_000;

export const unreadable: Rule = {
  id: 'unreadable',
  group: 'Manifest',
  summary: 'A manifest could not be read, so it was not checked.',
  details: `The document has a syntax error, is nested deeper than 200 levels, or has aliases that stand for more than
100,000 values. Or the file is over 50 MB, is in an unknown encoding or cannot be opened. An unread file is never reported as clean. Other documents of the file are still
checked, and so are the explicit values above a syntax error.

kubectl accepts a few things that YAML forbids, such as a quoted string whose later lines are indented too little.
Podmit reports those here.`,
  fix: `None. To skip a file that is no manifest, list it under \`exclude\` in \`.podmit.yaml\`.`,
  bad: `apiVersion: v1
kind: Pod
metadata:
  name: "web`,
  good: `apiVersion: v1
kind: Pod
metadata:
  name: web`,
};
