// The parts of `@sigstore/mock`, without its entry point: that loads nock, which takes over all HTTP in the process.
export { fulcioHandler, initializeCA, initializeCTLog } from '@sigstore/mock/dist/fulcio/index.js';
export { initializeTLog } from '@sigstore/mock/dist/rekor/index.js';
export { initializeTSA } from '@sigstore/mock/dist/timestamp/index.js';
