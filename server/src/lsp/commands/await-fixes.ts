import { renderedSoFar } from '../rendering-progress';
import { fileOf, type Task } from './task';

/** The lightbulb's entry while the project is being rendered. VS Code's extension opens the menu again when it ends. */
export async function awaitFixes(task: Task): Promise<undefined> {
  const { server, signal, progress } = task;
  const { workspace } = server.session;
  const file = fileOf(task);
  const rendering = workspace.render([file], signal);
  for await (const { done, total } of renderedSoFar([workspace.projectOf(file)], rendering))
    if (total > 0) progress(done, total);
  await rendering;
  return undefined;
}
