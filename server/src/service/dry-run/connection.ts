// Sends many requests through one kubectl, which serves them at a socket file in a folder that only this user can enter.
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { sendHttp, socketAgent } from '../../../../shared/send-http';
import { execute } from '../../deploy/tools/process';
import { withScratch } from '../../deploy/tools/scratch';
import {
  addressOf,
  type ClusterReply,
  type ClusterRequest,
  type Kubectl,
  NO_ANSWER,
} from '../../project/cluster/kubectl';
import { describeError } from '../../project/files/text';
import { DISK } from '../../project/files/tree';
import { attempt } from '../../util/attempt';
import { stringAt } from '../../yaml/data';
import { type Data, isDataMap } from '../../yaml/node';

export type SendRequest = (request: ClusterRequest) => Promise<ClusterReply>;

/** kubectl is the user's own program, so these only stop one that has run away. */
const PROXY_LIMITS = { seconds: 86_400, outputBytes: 2 ** 26, memoryBytes: 2 ** 40 };
const MAX_REPLY_BYTES = 2 ** 24;
/** Longer than the API server waits for a webhook, so that one which hangs is a refusal in the server's words. */
const DEADLINE_MS = 60_000;
const POLL_MS = 10;
const VERSION: ClusterRequest = { method: 'GET', segments: ['version'] };
/** The shortest limit among the systems, which is that of macOS. */
const MAX_SOCKET_PATH = 103;

/** Rejects with a `ClusterError` if the cluster cannot be reached. Where there can be no socket, each request starts a kubectl. */
export function withConnection<T>(
  kubectl: Kubectl,
  signal: AbortSignal | undefined,
  work: (send: SendRequest) => Promise<T>,
): Promise<T> {
  return withScratch(randomUUID(), new Map(), async (open) => {
    const { top } = open();
    const socket = path.join(top, 'api');
    const stop = new AbortController();
    const ended = AbortSignal.any(signal ? [signal, stop.signal] : [stop.signal]);
    const agent = socketAgent(socket);
    const call = {
      name: 'kubectl',
      file: kubectl.program,
      args: kubectl.proxyArguments(socket),
      cwd: process.cwd(),
      env: process.env,
      scratch: top,
    };
    let isRunning = process.platform !== 'win32' && Buffer.byteLength(socket) <= MAX_SOCKET_PATH;
    const proxy = Promise.allSettled(isRunning ? [execute(call, PROXY_LIMITS, ended)] : []).then(
      () => (isRunning = false),
    );

    const throughSocket: SendRequest = async (request) => {
      const { method, object, as } = request;
      const headers = {
        accept: 'application/json',
        'content-type': 'application/json',
        ...(as && { 'impersonate-user': as }),
      };
      const http = {
        url: `http://localhost${addressOf(request)}`,
        method,
        headers,
        body: object && JSON.stringify(object),
        maxBytes: MAX_REPLY_BYTES,
      };
      try {
        const deadline = AbortSignal.timeout(DEADLINE_MS);
        const { status, body } = await sendHttp(http, AbortSignal.any([ended, deadline]), agent);
        return replyFrom(status, Buffer.from(body).toString());
      } catch (error) {
        ended.throwIfAborted();
        return { reason: NO_ANSWER, message: describeError(error) };
      }
    };
    const isListening = async (): Promise<boolean> => {
      for (let waited = 0; waited < DEADLINE_MS; waited += POLL_MS) {
        if (!isRunning) break;
        if (DISK.info(socket)) return true;
        await delay(POLL_MS, undefined, { signal: ended });
      }
      return false;
    };

    try {
      const works = async (): Promise<boolean> =>
        (await isListening()) && (await throughSocket(VERSION)).object !== undefined;
      // Only a kubectl with the terminal can ask the user to log in. It also says best why a cluster cannot be reached.
      if (!kubectl.mayAskToLogIn && (await works())) return await work(throughSocket);
      await kubectl.serverVersion();
      return await work((await works()) ? throughSocket : (request) => kubectl.send(request));
    } finally {
      stop.abort();
      agent.destroy();
      await proxy;
    }
  });
}

function replyFrom(status: number, text: string): ClusterReply {
  const data = attempt(() => JSON.parse(text) as Data)?.value;
  if (isDataMap(data) && status < 300) return { object: data };
  if (stringAt(data, 'kind') === 'Status')
    return { reason: stringAt(data, 'reason') ?? '', message: stringAt(data, 'message') ?? '' };
  // A group that is not installed has no handler to word the answer.
  return { reason: status === 404 ? 'NotFound' : NO_ANSWER, message: `HTTP status ${status}` };
}
