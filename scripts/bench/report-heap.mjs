// Loaded into the server by the benchmark: answers each message with the size of the live heap.
process.on('message', () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  process.send(heapUsed + external);
});
