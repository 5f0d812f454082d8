import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseImageReference, type ImageReference } from '../../../server/src/kubernetes/image-reference';
import { LookupError } from '../../../server/src/registry/errors';
import { urlOf } from '../../../server/src/registry/repository';

const DIGEST = `sha256:${'a'.repeat(64)}`;

it.each<[string, Partial<ImageReference>]>([
  ['nginx', { registry: 'docker.io', path: 'nginx', repository: 'library/nginx', tag: undefined, digest: undefined }],
  ['bitnami/redis:7.2', { registry: 'docker.io', repository: 'bitnami/redis', tag: '7.2' }],
  ['index.docker.io/nginx', { registry: 'index.docker.io', path: 'nginx', repository: 'library/nginx' }],
  ['localhost/web', { registry: 'localhost', repository: 'web' }],
  ['localhost:5000', { registry: 'docker.io', path: 'localhost', tag: '5000' }],
  ['Registry/web', { registry: 'Registry', repository: 'web' }],
  ['[::1]:5000/a/b__c/d--e.f', { registry: '[::1]:5000', repository: 'a/b__c/d--e.f' }],
  [`ghcr.io/acme/web:v1@${DIGEST}`, { registry: 'ghcr.io', repository: 'acme/web', tag: 'v1', digest: DIGEST }],
  [`registry.test:5000/web@${DIGEST}`, { registry: 'registry.test:5000', tag: undefined, digest: DIGEST }],
])('splits %s', (text, parts) => {
  expect(parseImageReference(text)).toMatchObject(parts);
});

it.each([
  '',
  'Nginx',
  'nginx:',
  'nginx:-1',
  'nginx ',
  'nginx\n',
  'a//b',
  'a/../b',
  'a___b',
  '$(IMAGE)',
  'a'.repeat(256),
  'https://ghcr.io/web',
  'user@ghcr.io/web',
  'ghcr.io/',
  '-a.io/web',
  'a.io:port/web',
  'a.io/web?x',
  'a.io#/web',
  'nginx@sha256:abc',
  `nginx@${DIGEST.toUpperCase()}`,
  `nginx@${DIGEST}@${DIGEST}`,
  `nginx:${'v'.repeat(129)}`,
])('refuses %j', (text) => {
  expect(parseImageReference(text)).toBeUndefined();
});

describe('for any text', () => {
  const optional = (pattern: RegExp) => fc.option(fc.stringMatching(pattern), { nil: undefined });

  it('gives back the parts that it was made of', () => {
    const parts = fc.record({
      registry: fc.stringMatching(/^[a-z\d]{1,8}(\.[a-z]{1,8}){1,2}(:[1-9]\d{0,3})?$/),
      path: fc.stringMatching(/^[a-z\d]{1,8}((\.|_|__|-{1,3}|\/)[a-z\d]{1,8}){0,4}$/),
      tag: optional(/^\w[\w.-]{0,20}$/),
      digest: optional(/^sha256:[\da-f]{64}$/),
    });
    fc.assert(
      fc.property(parts, (given) => {
        const { registry, path, tag, digest } = given;
        const text = `${registry}/${path}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
        expect(parseImageReference(text)).toMatchObject({ ...given });
      }),
    );
  });

  it('accepts nothing that would bend the URL of its manifest', () => {
    const piece = fc.constantFrom(
      'a',
      'a',
      'web',
      'b.io',
      '/',
      '/',
      ':',
      '80',
      '.',
      '..',
      '@',
      '?',
      '#',
      '\\',
      '%2e',
      '[::1]',
      '-',
    );
    const text = fc.string({ unit: piece, maxLength: 6 });
    fc.assert(
      fc.property(
        text.filter((it) => parseImageReference(it) !== undefined),
        (accepted) => {
          const image = parseImageReference(accepted)!;
          const path = `manifests/${image.tag ?? 'latest'}`;
          try {
            const { pathname, search, hash, username } = urlOf(image, path);
            return pathname === `/v2/${image.repository}/${path}` && search + hash + username === '';
          } catch (error) {
            return error instanceof LookupError;
          }
        },
      ),
    );
  });
});
