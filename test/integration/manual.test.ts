import path from 'node:path';
import { expect, test } from 'vitest';
import { GUIDES_WITH_TOOLS, withOutputs } from '../support/manual';

test.each(GUIDES_WITH_TOOLS)('%s shows what its commands print', async (page) => {
  await expect(await withOutputs(page)).toMatchFileSnapshot(path.resolve(page));
});
