// How Podmit's own cost grows: with the input, and over a long time in an editor.
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { withEditor } from './editor';
import { deployment, folderOf, forgetRenderings, overlays, releases, repository, times } from './inputs';
import { median, PODMIT, timeProcess, type Command } from './measure';

const PAUSE_MS = 3000;

const oneFile = (text: string): string => folderOf([['input.yaml', text]]);

const DIMENSIONS: readonly [name: string, size: number, make: (size: number) => string | Promise<string>][] = [
  ['documents', 1000, (size) => oneFile(times(size, (n) => deployment(`app-${n}`)).join('---\n'))],
  ['containers', 1000, (containers) => oneFile(deployment('web', { containers }))],
  ['keys', 20_000, (annotations) => oneFile(deployment('web', { annotations }))],
  ['files', 1000, repository],
  ['overlays', 20, overlays],
  ['releases', 20, releases],
];

export async function* scalingRows(): AsyncGenerator<string[]> {
  yield ['Input', 'Command', 'Time', 'At ten times the size', 'Factor'];
  const commands = [
    { args: ['check'], prints: /Checked [1-9]/ },
    { args: ['fix', '--diff'], prints: /^\+ +runAsNonRoot: true/m },
  ];
  for (const [name, size, make] of DIMENSIONS) {
    const [small, large] = [await make(size), await make(10 * size)];
    for (const { args, prints } of commands) {
      const time = async (cwd: string, runs: number): Promise<number> =>
        (
          await median(runs, () => {
            forgetRenderings();
            return timeProcess([...PODMIT, ...args], { cwd, prints });
          })
        ).ms;
      const [before, after] = [await time(small, 3), await time(large, 1)];
      const seconds = [before, after].map((ms) => `${(ms / 1000).toFixed(2)} s`);
      yield [`${size.toLocaleString('en')} ${name}`, `\`${args.join(' ')}\``, ...seconds, (after / before).toFixed(1)];
    }
  }
}

export function memoryRows(large: string): Promise<string[][]> {
  const [node, ...program] = PODMIT;
  const probe = new URL('report-heap.mjs', import.meta.url).href;
  const server: Command = [node, '--expose-gc', '--import', probe, ...program, 'lsp'];
  return withEditor(server, async (editor) => {
    const rows = [['Moment', 'Resident', 'Live heap']];
    const note = async (moment: string): Promise<void> => {
      // The worker follows the edits in its own time.
      await delay(PAUSE_MS);
      editor.process.send('measure');
      const [sizes] = (await once(editor.process, 'message')) as [number[]];
      rows.push([moment, ...sizes.map((bytes) => `${(bytes / 2 ** 20).toFixed(1)} MB`)]);
    };
    const type = await editor.open('small.yaml', deployment('web'));
    for (let edits = 1; edits <= 10_000; edits++) {
      await type();
      if ([1000, 5000, 10_000].includes(edits)) await note(`After ${edits.toLocaleString('en')} edits`);
    }
    const names = times(10, (n) => `large-${n}.yaml`);
    for (const name of names) await editor.open(name, large);
    await note('With ten copies of the large file open');
    for (const name of names) await editor.close(name);
    await note('After closing them');
    return rows;
  });
}
