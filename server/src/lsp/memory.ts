/** Files tend to close in bunches, and a collection takes some tens of milliseconds. */
const QUIET_MS = 2000;

let timer: NodeJS.Timeout | undefined;

/** Hands unused memory back to the system. An idle process allocates nothing, so V8 would see no reason to. */
export function releaseMemorySoon(): void {
  clearTimeout(timer);
  // Node may have been built without its inspector, and then the memory just stays.
  timer = setTimeout(() => void collect().catch(() => {}), QUIET_MS).unref();
}

async function collect(): Promise<void> {
  // A session within this process: it opens no port.
  const session = new (await import('node:inspector/promises')).Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  session.disconnect();
}
