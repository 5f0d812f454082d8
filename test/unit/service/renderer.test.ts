import path from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../../support/folder';
import { helmRelease } from '../../support/gitops';
import { editorOn } from '../../support/render';

test('a project has settled only once its declarations are rendered, however two calls overlap', async () => {
  const root = folder({ 'release.yaml': helmRelease() });
  const files = [path.join(root, 'release.yaml')];
  for (let turns = 0; turns < 80; turns++) {
    const { workspace } = editorOn(root, undefined, folder());
    await workspace.index(files);
    const { renderer } = workspace.projectIn(root).admissions!;
    const rendered = async (wait: number) => {
      for (let turn = 0; turn < wait; turn++) await Promise.resolve();
      await renderer.settle();
      return renderer.outputs.cache.values.length;
    };
    expect(await Promise.all([rendered(0), rendered(turns)]), `after ${turns} turns`).toEqual([2, 2]);
  }
});
