import path from 'node:path';
import { expect, test } from 'vitest';
import { stateOf, verdictOfWorkload } from '../../../server/src/engine/verdict';
import { checkFile } from '../../../server/src/service/check-file';
import { verdictOfInputs } from '../../../server/src/service/verdict';
import { Workspace } from '../../../server/src/service/workspace';
import { folder } from '../../support/folder';
import { BARE_SPEC, pod } from '../../support/manifests';
import { validatingPolicy } from '../../support/pod-policies';

test('a workload is unchecked until the engine of its policy is loaded', async () => {
  const root = folder({
    '.podmit.yaml': { podSecurity: { level: 'privileged' } },
    'app.yaml': pod(BARE_SPEC, { namespace: 'shop' }),
    'policy.yaml': validatingPolicy('false'),
  });
  const file = path.join(root, 'app.yaml');
  const workspace = new Workspace({ folders: [root] }, (error) => expect.unreachable(String(error)));
  const project = workspace.projectOf(file);
  await project.update();

  const early = checkFile(project, file);
  expect(early.report.workloads.map(verdictOfWorkload).map(stateOf)).toEqual(['not-checked']);
  expect(verdictOfInputs(early).unchecked).toMatchObject([{ failsCommand: true }]);
  const { report } = await workspace.check(file);
  expect(report.workloads.map(verdictOfWorkload).map(stateOf)).toEqual(['refused']);
});
