// The last step for a fix from the lightbulb: it must do no harm, and its title must say all that it reaches.
import type { Occurrence } from '../deploy/file-view';
import type { Finding, Proposal } from '../findings/finding';
import type { Fix } from '../findings/fix';
import type { Container } from '../kubernetes/pod';
import { rootDespiteNonRoot } from '../kubernetes/security-context';
import { describeWorkload } from '../kubernetes/workload';
import { listOf } from '../util/words';
import { assess, describeSurprise, expectSettings } from './assess';
import type { Draft } from './draft';
import { Declined } from './draft';
import { comesUnderNonRoot, specialContainers, type UidChange, whyUidStrays } from './users';
import { definitionOf, type WorkloadState } from './workloads';

/** The workload that a fix is for, in one rendering. */
export type Subject = Occurrence<Pick<Finding, 'workload' | 'resource'>>;

/** `uids` are those of its changes that come from the images. */
export interface ProposalWithUids extends Proposal {
  readonly uids?: readonly UidChange[];
}

/** `runAsNonRoot` on the pod would stop a container of another rendering, so it may yet go on the containers. */
export class StopsAnother extends Declined {}

/** Declines what would do harm, and has the title name whatever else the edit reaches. */
export async function vet(
  { start, file: onScreen }: { readonly start: Draft; readonly file: string },
  draft: Draft,
  { title, changes, safe, uids = [] }: ProposalWithUids,
  occurrences: readonly Subject[],
): Promise<Fix | Declined> {
  const assessment = await assess(start, draft, expectSettings(changes));
  if (assessment instanceof Declined) return assessment;
  const { effects, surprises } = assessment;
  if (safe && surprises[0]) return new Declined(describeSurprise(surprises[0]));

  const ownDefinitions = new Set(
    occurrences.map(({ rendering, item }) => {
      const index = rendering.workloads.findIndex((located) => located.item.workload === item.workload);
      return definitionOf(rendering, { index });
    }),
  );
  const others = effects.filter(({ definedAt }) => !ownDefinitions.has(definedAt));
  const unsure = others.find(({ after }) => !after.report.complete);
  if (safe && unsure) return new Declined(`it would also change ${describeWorkload(unsure.after.report.workload)}`);
  // The title says what happens to the containers that the fix is for.
  const keyOf = ({ name, value, securityContext }: Container): string =>
    JSON.stringify([name, value.get('image').string, securityContext.toData()]);
  const own = new Set(occurrences.flatMap(({ item }) => item.workload?.pod?.containers.map(keyOf) ?? []));
  const isOwn = (container: Container): boolean => own.has(keyOf(container));
  for (const effect of safe ? effects : []) {
    const { before, after } = effect;
    const strays = await whyUidStrays(effect, uids, start.context);
    if (strays) return new Declined(strays);
    const special = await specialContainers(before, start.context, after);
    const stopsOne = special.some((container) => comesUnderNonRoot(effect, container) && !isOwn(container));
    if (stopsOne || (!wantsBothRootAndNot(before) && wantsBothRootAndNot(after)))
      return new StopsAnother(
        `${describeWorkload(after.report.workload)} also runs as root somewhere, and would not start`,
      );
  }

  const ownKind = occurrences[0]?.item.resource?.kind.toLowerCase();
  const inOtherObjects = surprises.filter(({ effect, resource }) => !effect && resource.kind.toLowerCase() !== ownKind);
  const alsoChanged = new Set([
    ...others.map(({ after }) => describeWorkload(after.report.workload)),
    ...inOtherObjects.map(({ resource }) => `${resource.kind} ${resource.name}`),
  ]);
  const edits = draft.editsSince(start);
  const also = alsoChanged.size > 0 ? `, also for ${listOf([...alsoChanged], 2)}` : '';
  // An edit to a file that is not on the screen must not come as a surprise.
  const isElsewhere = edits.some(({ file }) => file !== onScreen);
  const where = isElsewhere ? `, in ${edits.map(({ file }) => draft.nameOf(file)).join(' and ')}` : '';
  return { title: title + also + where, edits };
}

/** Such a pod is admitted in a lenient namespace, but the kubelet never starts it. */
function wantsBothRootAndNot({ report: { workload } }: WorkloadState): boolean {
  const { pod } = workload;
  return pod?.containers.some((container) => rootDespiteNonRoot(pod, container)) === true;
}
