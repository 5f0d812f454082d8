// The policy layer's entry point.
import type { PolicyInput, PolicySet } from './contract';
import { Judge } from './judge';
import { trustGate } from './trust';

export function compilePolicies({ images, namespaces }: PolicyInput): PolicySet {
  const judge = new Judge({
    images,
    namespaces,
    gates: [trustGate(images.trust)],
    uncovered: images.uncovered ?? 'assumed',
  });
  return {
    inForce: [],
    judge: (use, options) => judge.judge(use, options),
    extractsFrom: () => false,
    extractImages: () => [],
    advise: () => [],
  };
}
