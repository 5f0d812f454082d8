// Loaded before the language server, this makes plain Node look as Electron does when desktop VS Code forks the server.
// There, packages branch on `process.versions.electron`, and the programs that the server starts could inherit
// `ELECTRON_RUN_AS_NODE`. `process.execPath` is the editor, which cannot run a script. The crypto library is BoringSSL,
// which has no default digest for a signature.
const crypto = require('node:crypto');
const { syncBuiltinESMExports } = require('node:module');

function needsNoDigest(key) {
  const inner = key.key ?? key;
  const object = inner instanceof crypto.KeyObject ? inner : crypto.createPublicKey(key);
  return object.asymmetricKeyType === 'ed25519';
}

if (process.env.ELECTRON_RUN_AS_NODE === '1' && process.argv.includes('lsp')) {
  process.versions.electron = '39.0.0';
  // The executable is the editor, so starting it would not run a script.
  process.execPath = '/the/editor/and/not/node';

  // BoringSSL has no default digest.
  const { verify } = crypto;
  crypto.verify = (algorithm, data, key, ...rest) => {
    if (!algorithm && !needsNoDigest(key)) throw new Error('ERR_OSSL_NO_DEFAULT_DIGEST');
    return verify(algorithm, data, key, ...rest);
  };
  syncBuiltinESMExports();
}
