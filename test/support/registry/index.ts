// A loopback OCI registry and the means to sign into it as cosign does, with no binaries. The demo uses it too.
//
//   const registry = await startRegistry();
//   const key = generateKey();
//   const image = registry.push('shop/web:v1', { user: '1000' });
//   await registry.sign(image, key, { form: 'legacy' });
//   // image.reference is `127.0.0.1:PORT/shop/web:v1`, and key.pem verifies it.
//   registry.push('shop/api:v1', { user: 'web', layers: [passwd({ web: 1234 }), { 'app/main': 'x' }] });
export { generateKey, type KeyType, type TestKey, type TestSigner } from './keys';
export { basicAuth, hang, tokenAuth } from './interceptors';
export { passwd } from './layers';
export { startRegistry, type PushedImage, type SignOptions, type TestRegistry } from './registry';
export { serve, vacantHost, type Interceptor, type Reply, type SeenRequest } from './server';
export { createSigstore, type TestSigstore } from './sigstore';
