// Notices a `docker login`, so that an editor can look again at the images that it was denied.
import fs from 'node:fs';

const INTERVAL_MS = 1000;

/** The files may not exist yet, so they are polled. Returns the way to stop. */
export async function watchLogins(onChange: () => void): Promise<() => void> {
  const files = (await import('../registry/credentials')).loginFiles(process.env);
  const listener = (now: fs.Stats, before: fs.Stats): void => {
    if (now.mtimeMs !== before.mtimeMs) onChange();
  };
  for (const file of files) fs.watchFile(file, { interval: INTERVAL_MS, persistent: false }, listener);
  return () => files.forEach((file) => fs.unwatchFile(file, listener));
}
