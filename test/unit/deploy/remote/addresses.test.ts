import { expect, test } from 'vitest';
import { remoteBaseAt } from '../../../../server/src/deploy/kustomize/addresses';
import { serverOf, submoduleAddress } from '../../../../server/src/deploy/remote/git-address';
import { plainAddress } from '../../../../server/src/deploy/remote/repository';

test.each([
  ['github.com/acme/shop/deploy/base?ref=v1', 'https://github.com/acme/shop', 'deploy/base', 'v1'],
  ['https://github.com/acme/shop/deploy?version=v2', 'https://github.com/acme/shop', 'deploy', 'v2'],
  ['git::https://git.example.test/a/b/c//deploy', 'https://git.example.test/a/b/c', 'deploy', 'HEAD'],
  ['https://git.example.test/a/b/c.git/deploy', 'https://git.example.test/a/b/c.git', 'deploy', 'HEAD'],
  ['https://git.example.test/a/b/_git/c/deploy//x', 'https://git.example.test/a/b/_git/c', 'deploy//x', 'HEAD'],
  ['git@git.example.test:acme/shop?ref=a/b', 'git@git.example.test:acme/shop', '.', 'a/b'],
  ['ssh://git@git.example.test:2222/acme/shop.git//x', 'ssh://git@git.example.test:2222/acme/shop.git', 'x', 'HEAD'],
])('the remote base %s', (name, url, folder, revision) => {
  expect(remoteBaseAt(name)).toMatchObject({ repository: { url, revision }, folder });
});

test.each(['../base', 'acme/shop', 'https://example.test/a/b/install.yaml', 'https://github.com/a/b/raw/v1/x.yaml'])(
  '%s is no remote base',
  (name) => expect(remoteBaseAt(name)).toBeUndefined(),
);

test.each([
  ['https://me:p%40ss@git.example.test/acme/shop.git', 'https', 'https://git.example.test/'],
  ['http://[::1]:8080/shop', 'http', 'http://[::1]:8080/'],
  ['git@git.example.test:acme/shop', 'ssh', 'https://git.example.test:22/'],
  ['ssh://git@git.example.test:2222/v3/My%20Shop', 'ssh', 'https://git.example.test:2222/'],
  ['git://git.example.test/shop', 'git', 'http://git.example.test:9418/'],
])('the server of %s', (address, protocol, url) => {
  expect(serverOf(address)).toEqual({ protocol, url: new URL(url) });
});

test.each([
  String.raw`https://good.example.test\@other.example.test/shop`,
  'https://good.example.test#@other.example.test/shop',
  'ssh://other.example.test%2f@good.example.test/shop',
  'ssh://good.example.test/@[other.example.test]/shop',
  'ssh://-oProxyCommand=x/shop',
  'good.example.test:-x',
  'https://good.example.test/a/../../shop',
  'https://good.example.test/%2E%2e/shop',
  'helper::good.example.test/shop',
  's3://bucket/shop',
  'file:///shop',
  'c:/shop',
  '../shop',
])('%s has no server that is certain', (address) => expect(serverOf(address)).toBeUndefined());

test.each([
  ['../lib.git', 'https://git.example.test/acme/shop.git', 'https://git.example.test/acme/lib.git'],
  ['../../x/lib', 'git@git.example.test:acme/shop/', 'git@git.example.test:x/lib'],
  ['./lib', 'https://git.example.test/shop', 'https://git.example.test/shop/lib'],
])('the submodule %s', (given, parent, address) => expect(submoduleAddress(given, parent)).toBe(address));

test.each([
  'https://me:secret@Git.Example.Test:8443/acme/shop.git/',
  'git@git.example.test:acme/shop.git',
  'ssh://git@git.example.test/acme/shop',
  'git.example.test/acme/shop',
])('%s is one address', (url) => expect(plainAddress(url)).toBe('git.example.test/acme/shop'));
