// The words of the lightbulb: titles, and the reasons why there is no fix.
import type { Finding } from '../findings/finding';
import type { ImageUse } from '../kubernetes/image-use';
import { findRule } from '../rules';
import { type ImageUser, imageUser } from '../rules/image-user';
import { NEEDS_NON_ROOT_IMAGE } from '../rules/proposals';
import { isDefined } from '../util/collections';
import type { FixContext } from './draft';
import { type UidChange, whyNotStarting } from './users';

/** For a finding that comes with no proposal at all. */
const NOTHING_TO_PROPOSE = {
  'Pod Security': 'another setting of this pod rules it out',
  Manifest: 'Podmit cannot tell what is meant here',
  'Built-in gates': 'only you know what the pod needs',
  Images: 'this is about the image and its registry, not about this file',
  Policies: 'Podmit cannot tell what the policy is meant to do',
};

/** `before` and `left` are the workload's findings before and after the edit. */
export function hardenTitle(name: string, before: readonly Finding[], left: readonly Finding[]): string {
  const supplied = before
    .filter(({ missing }) => missing)
    .flatMap(({ rule, proposals }) => [findRule(rule)?.caveat, ...(proposals.find(({ safe }) => safe)?.caveats ?? [])]);
  const remaining = [...new Set(left.map(({ rule }) => rule))];
  const notes = [
    ...(remaining.length > 0
      ? [`${remaining.join(', ')} still ${remaining.length > 1 ? 'need' : 'needs'} a decision`]
      : []),
    ...new Set(supplied.filter(isDefined)),
  ];
  const action = `Make ${name || 'this workload'} restricted${remaining.length > 0 ? ' in part' : ''}`;
  return notes.length > 0 ? `${action} (${notes.join('; ')})` : action;
}

/** Such as "runAsUser: 65534 (the image's nobody)". Within brackets, a separator stands for the inner ones. */
export function describeUids(uids: readonly UidChange[], separator?: string): string {
  const describe = ({ uid, name }: UidChange): string =>
    separator ? `${uid}${separator}the image's ${name}` : `${uid} (the image's ${name})`;
  return `runAsUser: ${[...new Set(uids.map(describe))].join(', and ')}`;
}

export function whyNoProposal({ rule, resource }: Finding): string {
  const { group = 'Manifest', whyNoFix } = findRule(rule) ?? {};
  // What is found in the text of a patch belongs to no resource until the overlay is rendered.
  if (group === 'Pod Security' && !resource) return 'the overlay was not rendered';
  return whyNoFix ?? NOTHING_TO_PROPOSE[group];
}

export function whyNoUid(user: ImageUser | undefined): string {
  if (user?.isUnknown) return `the image ${user.fault}`;
  if (user?.isUidUnread) return `the UID is in the image's /etc/passwd, which "podmit fix --images" reads`;
  return imageUser.whyNoFix ?? '';
}

/** Has a title say what is known of the images' users, in place of what they need. */
export async function withUsers(
  title: string,
  images: readonly ImageUse[],
  uids: readonly UidChange[],
  context: FixContext,
): Promise<string> {
  const users = await Promise.all(images.map((use) => context.userOf(use)));
  const faulty = images.filter((_, index) => !users[index]?.named && !users[index]?.isUnknown);
  const isOpen = users.some((user) => !user || user.isUnknown);
  const note = (await whyNotStarting(faulty, context))?.replace('would', 'will') ?? (isOpen && NEEDS_NON_ROOT_IMAGE);
  const notes = [uids.length > 0 && `with ${describeUids(uids, ', ')}`, note].filter(Boolean);
  return title.replace(NEEDS_NON_ROOT_IMAGE, () => notes.join('; ') || 'the image has a numeric non-root user');
}
