// Certificate authorities for tests of TLS and of private signing certificates.
// The mock comes first, because it installs the Reflect polyfill without which the X.509 library does not load.
import './mock';
import { createPublicKey, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { generateKey, type TestKey } from './keys';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const HOUR = 3_600_000;

/** A key whose `pem` is its certificate. */
export interface Certified extends TestKey {
  name: string;
}

/** It is valid from `hours[0]` to `hours[1]` from now. */
export async function certify(
  name: string,
  extensions: x509.Extension[],
  issuer?: Certified,
  hours = [-24, 1],
): Promise<Certified> {
  const key = generateKey();
  const issuerKey = (issuer ?? key).privateKey.export({ format: 'der', type: 'pkcs8' });
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    notBefore: new Date(Date.now() + hours[0]! * HOUR),
    notAfter: new Date(Date.now() + hours[1]! * HOUR),
    publicKey: createPublicKey(key.pem).export({ format: 'der', type: 'spki' }),
    signingKey: await webcrypto.subtle.importKey('pkcs8', issuerKey, ALGORITHM, false, ['sign']),
    signingAlgorithm: ALGORITHM,
    extensions,
  });
  return { ...key, name, pem: `${certificate.toString('pem')}\n` };
}

/** A root, or an intermediate when it has an issuer. */
export const createAuthority = (name: string, issuer?: Certified) =>
  certify(
    name,
    [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign),
    ],
    issuer,
  );

export const issue = (issuer: Certified, usage: 'codeSigning' | 'serverAuth', names: x509.JsonGeneralNames) =>
  certify(
    'leaf',
    [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage[usage]]),
      new x509.SubjectAlternativeNameExtension(names),
    ],
    issuer,
  );

/** The `tls` option of a loopback server. */
export async function loopbackTls(issuer: Certified, name: x509.JsonGeneralName = { type: 'ip', value: '127.0.0.1' }) {
  const { pem, privateKey } = await issue(issuer, 'serverAuth', [name]);
  return { cert: pem, key: privateKey.export({ format: 'pem', type: 'pkcs8' }).toString() };
}
