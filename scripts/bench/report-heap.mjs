// Loaded into the server by the benchmark: answers each message with the resident size and the live heap.
process.on('message', () => {
  const resident = process.memoryUsage.rss();
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  process.send([resident, heapUsed + external]);
});
