// Not the package's entry point, which loads nock and so takes over all HTTP in the process.
import { tufHandlers } from '@tufjs/repo-mock/dist/handler.js';
import { initializeTUFRepo } from '@tufjs/repo-mock/dist/repo.js';
import { onTestFinished } from 'vitest';
import { serve } from './server';

/** A loopback TUF repository that publishes a trusted root. It is closed when the test ends. */
export async function serveTuf(trustedRoot: string) {
  const repository = initializeTUFRepo([{ name: 'trusted_root.json', content: trustedRoot }]);
  const handlers = tufHandlers(repository, { metadataPathPrefix: '' });
  const server = await serve(({ url }) => {
    const { statusCode = 404, response } = handlers.find(({ path }) => path === url)?.fn() ?? {};
    return { status: statusCode, body: response };
  });
  onTestFinished(server.close);
  return { ...server, mirror: `http://${server.host}`, tufRoot: JSON.stringify(repository.rootMeta.toJSON()) };
}
