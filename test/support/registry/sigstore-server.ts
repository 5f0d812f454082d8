// The test Sigstore over HTTP, with what real signers need beyond what `@sigstore/mock` offers.
import { createPublicKey } from 'node:crypto';
import { ASN1Obj } from '@sigstore/core';
import { fulcioHandler } from './mock';
import { serve, type Reply, type SeenRequest } from './server';
import { createSigstore } from './sigstore';
import { sha256 } from './store';

interface Envelope {
  payload: string;
  signatures: { sig: string }[];
}

interface ProposedEntry {
  kind: string;
  spec: {
    publicKey?: string;
    content?: { envelope: string };
    proposedContent?: { envelope: string; verifiers: string[] };
  };
}

const JSON_TYPE = { 'content-type': 'application/json' };
const hashOf = (content: string | Buffer) => ({ algorithm: 'sha256', value: sha256(content).toString('hex') });

/** An OIDC token, which the mock does not check. */
export const identityToken = (claims: { iss: string; sub: string; repository?: string }) =>
  [{ alg: 'RS256' }, claims, 'unsigned']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');

export async function serveSigstore() {
  const server = await serve((request) => routes[request.url]?.(request) ?? { status: 404 });
  const url = `http://${server.host}`;
  const sigstore = await createSigstore(url);
  const { ca, tlog, stamp } = sigstore.services;

  async function certify(token: string, content: string) {
    const request = { credentials: { oidcIdentityToken: token }, publicKeyRequest: { publicKey: { content } } };
    return (await fulcioHandler(ca).fn(JSON.stringify(request))).response as string;
  }
  const bearer = ({ headers }: SeenRequest) => headers.authorization?.replace('Bearer ', '');

  const routes: Record<string, (request: SeenRequest) => Promise<Reply>> = {
    '/api/v2/signingCert': async (request) => {
      const { credentials, publicKeyRequest } = JSON.parse(request.body);
      const token = bearer(request) ?? credentials.oidcIdentityToken;
      return { headers: JSON_TYPE, body: await certify(token, publicKeyRequest.publicKey.content) };
    },
    '/api/v1/signingCert': async (request) => {
      const key = Buffer.from(JSON.parse(request.body).publicKey.content, 'base64');
      const publicKey = createPublicKey(key.includes('BEGIN') ? key : { key, format: 'der', type: 'spki' });
      const issued = await certify(bearer(request)!, publicKey.export({ format: 'pem', type: 'spki' }).toString());
      const body = JSON.parse(issued).signedCertificateEmbeddedSct.chain.certificates.join('');
      return { status: 201, headers: { 'content-type': 'application/pem-certificate-chain' }, body };
    },
    '/api/v1/log/entries': async ({ body }) => {
      const [entry] = Object.values<{ body: string }>(await tlog.log(storedForm(JSON.parse(body))));
      const uuid = sha256(Buffer.concat([Buffer.of(0), Buffer.from(entry!.body, 'base64')])).toString('hex');
      // Cosign 3 crashes without the ETag.
      return { status: 201, headers: { ...JSON_TYPE, etag: uuid }, body: JSON.stringify({ [uuid]: entry }) };
    },
    '/api/v1/timestamp': async ({ bytes }) => {
      const [algorithm, hash] = ASN1Obj.parseBuffer(Buffer.from(bytes)).subs[1]!.subs;
      const body = await stamp(hash!.value, algorithm!.subs[0]!.toOID());
      return { headers: { 'content-type': 'application/timestamp-reply' }, body };
    },
  };

  const service = (path = '') => [
    { url: url + path, majorApiVersion: 1, validFor: { start: '2020-01-01T00:00:00Z' }, operator: 'test' },
  ];
  const signingConfig = JSON.stringify({
    mediaType: 'application/vnd.dev.sigstore.signingconfig.v0.2+json',
    caUrls: service(),
    oidcUrls: service(),
    rekorTlogUrls: service(),
    rekorTlogConfig: { selector: 'ANY' },
    tsaUrls: service('/api/v1/timestamp'),
    tsaConfig: { selector: 'ANY' },
  });
  return { ...sigstore, url, signingConfig, close: server.close };
}

/** Rekor keeps digests of an envelope, where the mock would keep what it was sent. */
function storedForm(entry: ProposedEntry) {
  const { proposedContent, content, publicKey } = entry.spec;
  const text = (proposedContent ?? content)?.envelope;
  if (text === undefined) return entry;
  const envelope: Envelope = JSON.parse(text);
  const payloadHash = hashOf(Buffer.from(envelope.payload, 'base64'));
  if (!proposedContent) return { ...entry, spec: { publicKey, content: { hash: hashOf(text), payloadHash } } };
  const signatures = envelope.signatures.map(({ sig }) => ({ signature: sig, verifier: proposedContent.verifiers[0] }));
  return { ...entry, spec: { envelopeHash: hashOf(text), payloadHash, signatures } };
}
