// Loaded into both threads of the server. It answers each message with the resident size and the live heap of the two.
import { isMainThread } from 'node:worker_threads';

const channel = new BroadcastChannel('heap');

function liveHeap() {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

if (isMainThread) process.on('message', () => channel.postMessage(process.memoryUsage.rss()));
channel.addEventListener('message', ({ data }) => {
  if (isMainThread) process.send([data.resident, data.heap + liveHeap()]);
  else channel.postMessage({ resident: data, heap: liveHeap() });
});
