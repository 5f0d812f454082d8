// A program: looks up the image in its first argument, within the milliseconds in its second, and prints the outcome.
import { parseImageReference } from '../../../server/src/kubernetes/image-reference';
import type { LookupError } from '../../../server/src/registry/errors';
import { createInspector } from '../../../server/src/signatures/inspector';

const [reference, timeoutMs] = process.argv.slice(2);
createInspector()
  .inspect(parseImageReference(reference!)!, { network: 'always', evidenceMaxAgeMs: 0, timeoutMs: Number(timeoutMs) })
  .evidence()
  .then(
    (evidence) => console.log(`found ${evidence.length}`),
    (error: LookupError) => console.log(`${error.reason}: ${error.message}`),
  );
