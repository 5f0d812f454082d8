import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analyse, type Analysis } from '../../../server/src/engine/analyse';
import { toYaml } from '../../support/folder';
import { deployment, namespace, pod } from '../../support/manifests';

const ENVIRONMENT = { id: 1 };

test('only the document that changed is checked again, unless the environment has a new ID', () => {
  const first = analyse(toYaml(pod(), deployment()), ENVIRONMENT);
  const text = `# new\n${first.text}`;
  const reused = (next: Analysis) =>
    next.workloads.map(({ workload }, index) => workload === first.workloads[index]!.workload);
  expect(reused(analyse(text, ENVIRONMENT, {}, first))).toEqual([false, true]);
  expect(reused(analyse(text, { id: 2 }, {}, first))).toEqual([false, false]);
});

test('an analysis that builds on earlier ones equals one from nothing', () => {
  const inShop = toYaml(pod(undefined, { namespace: 'shop' }));
  const namespaces = ['baseline', 'restricted'].map((enforce) => toYaml(namespace('shop', { enforce })));
  const document = fc.constantFrom(
    inShop,
    `# podmit-ignore: capabilities\n${inShop}`,
    `${inShop}  - "\n`,
    toYaml(deployment()),
    ...namespaces,
  );
  const text = fc.array(document, { maxLength: 5 }).map((documents) => documents.join('---\n'));
  const visible = ({ findings, workloads, images }: Analysis) => [
    findings.map(({ rule, span, mode, related }) => ({ rule, span, mode, related })),
    workloads.map(({ span, checks }) => ({ span, checks })),
    images.map(({ span }) => span),
  ];
  fc.assert(
    fc.property(fc.array(text, { minLength: 2, maxLength: 4 }), (texts) => {
      const last = texts.reduce<Analysis | undefined>(
        (previous, next) => analyse(next, ENVIRONMENT, {}, previous),
        undefined,
      );
      expect(visible(last!)).toEqual(visible(analyse(texts.at(-1)!, ENVIRONMENT)));
    }),
  );
});
