// The steps of sigstore-js's `Verifier`, which Podmit runs one by one. `Verifier` cannot be used whole: it lets the
// signature choose between key and certificate, fails on a log entry or SCT that the policy says to ignore, and knows
// neither cosign's older log entries nor certificates without a timestamp. These modules are not the package's public
// interface, so its version is pinned, they are imported only here, and tests compare the outcome with `sigstore`'s.
export { verifyCertificateChain, verifySigningCertificateProfile } from '@sigstore/verify/dist/key/certificate.js';
export { verifySCTs } from '@sigstore/verify/dist/key/sct.js';
export type { SignatureContent, SigningKey } from '@sigstore/verify/dist/shared.types.js';
export { getTLogTimestamp, getTSATimestamp } from '@sigstore/verify/dist/timestamp/index.js';
export { verifyTLogBody, verifyTLogInclusion } from '@sigstore/verify/dist/tlog/index.js';
export { rekorV1KeyToDER, verifyTLogKey } from '@sigstore/verify/dist/tlog/key.js';
