// A thread that summarizes one large file, so that an editor is not kept waiting for a file that nobody has open.
import { parentPort, workerData } from 'node:worker_threads';
import { summarizeFile } from '../project/file-summary';
import { readText } from '../project/files/text';
import { DISK } from '../project/files/tree';

const file = workerData as string;
parentPort?.postMessage(summarizeFile(file, readText(DISK, file).text ?? ''));
