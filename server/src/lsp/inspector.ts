import { fromOutcome, type Transport } from '../../../shared/http';
import { SendHttpRequest } from '../../../shared/messages';
import { sendHttp } from '../../../shared/send-http';
import { namesLoopback } from '../registry/guard';
import { createInspector } from '../signatures/inspector';
import type { ImageInspector } from '../signatures/model';
import { withToken } from './cancellation';
import type { Editor } from './editor';
import type { Settings } from './settings';

/** In VS Code the extension sends the requests, since a child process gets neither its proxy nor its certificates. */
export function inspectorFor(editor: Editor, { allowedHosts, insecureRegistries }: Settings['images']): ImageInspector {
  const throughClient: Transport = async (request, signal) => {
    const url = new URL(request.url);
    // Plain HTTP to loopback may carry a login only because it never leaves this machine, so no proxy may see it.
    if (url.protocol === 'http:' && namesLoopback(url)) return sendHttp(request, signal);
    const send = editor.connection.sendRequest.bind(editor.connection);
    return fromOutcome(await withToken(signal, (token) => send(SendHttpRequest, request, token)));
  };
  const transport = editor.can.customMessages ? throughClient : undefined;
  return createInspector({ allowedHosts, insecureRegistries, transport });
}
