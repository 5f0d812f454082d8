import { ListNotification, type ListedPlace } from '../../../../shared/messages';
import { effectOf, filesJudgedBy, GRAVEST_RESULTS_FIRST, policiesIn } from '../../service/policy-effect';
import { groupBy, isDefined } from '../../util/collections';
import { listOf } from '../../util/words';
import { notice } from '../markup';
import { describeEffect, VERBS } from '../policy-lenses';
import { CommandError, fileOf, type Task } from './task';

const MOST_NAMED = 20;

/** The click on a policy's lens. VS Code gets a list to choose from, and other editors a message. */
export async function listWorkloads(task: Task): Promise<string | undefined> {
  const { server, args, signal } = task;
  const { editor, overview, documents, session } = server;
  const file = fileOf(task);
  const standing = await overview.source.get(() => filesJudgedBy(session.workspace, [file]), signal);
  const resource = policiesIn(documents.get(file)?.getText() ?? '').find((_, index) => index === args[1]);
  if (!resource) throw new CommandError('That policy is no longer in the file.');
  const effect = effectOf(session.workspace, { file, resource }, standing);
  const title = describeEffect(effect);

  const secrets = editor.secrets();
  const items = GRAVEST_RESULTS_FIRST.flatMap((result) => {
    // Overlays on one base have the same workload.
    const alike = groupBy(
      effect.affected.filter((one) => one.result === result),
      ({ workload: { kind, name, namespace }, place }) => JSON.stringify([kind, name, namespace, place]),
    );
    return Array.from(alike.values(), (same): ListedPlace => {
      const [{ workload, place }] = same;
      const clusters = [...new Set(same.map((one) => one.workload.cluster))].filter(isDefined);
      const where = [
        workload.namespace && `namespace ${workload.namespace}`,
        clusters.length > 0 && `in ${listOf(clusters, 3)}`,
        same.length > 1 && `×${same.length}`,
        // It comes last, since it is long and is the same for all overlays on one base.
        `${overview.pathOf(place.file)}:${place.line + 1}`,
      ];
      return {
        group: `It ${VERBS[result]}`,
        label: notice(`${workload.kind} ${overview.nameOf(workload)}`, secrets),
        description: notice(where.filter(Boolean).join(', '), secrets),
        place: overview.placeOf(place),
      };
    });
  });
  if (editor.can.customMessages && items.length > 0) {
    editor.send(editor.connection.sendNotification(ListNotification, { title, items }));
    return undefined;
  }
  const sentences = Array.from(
    groupBy(items, ({ group }) => group),
    ([group, same]) => {
      const names = same.map(({ label, description }) => `${label} (${description})`);
      return `${group} ${listOf(names, MOST_NAMED)}.`;
    },
  );
  return [`${title}.`, ...sentences].join(' ');
}
