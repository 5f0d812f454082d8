// Holds an image to a demand.
import { LookupError } from '../../registry/errors';
import type { Evidence, InspectedImage } from '../../signatures/model';
import type { AttestationDemand, Attestor, Demand } from '../model';
import { atLeast, closest, fail, merge, unknown, type Failure, type Outcome } from '../outcome';
import { examine } from './evidence';
import { countsAsSignature, visibleTo, whyMissed } from './forms';

export function meet(image: InspectedImage, demand: Demand): Promise<Outcome> {
  switch (demand.type) {
    case 'signature':
      return orUnknown(signature(image, demand.attestor));
    case 'attestation':
      return orUnknown(attestation(image, demand));
    case 'at-least':
      return atLeast(demand.count, demand.of, (part) => meet(image, part));
    case 'program':
      return orUnknown(
        demand.run(
          (part) => meet(image, part),
          () => image.digest(),
        ),
      );
    case 'settled':
      return Promise.resolve(demand.outcome);
  }
}

/** A registry's fault is an outcome too, and may turn out not to matter. */
export async function orUnknown(outcome: Promise<Outcome>): Promise<Outcome> {
  try {
    return await outcome;
  } catch (error) {
    if (error instanceof LookupError) return unknown(error.reason, error.message);
    throw error;
  }
}

async function signature(image: InspectedImage, attestor: Attestor): Promise<Outcome> {
  const { forms, repository, name } = attestor;
  const evidence = await image.evidence({ repository });
  const visible = visibleTo(forms, evidence).filter((item) => countsAsSignature(forms, item));
  const outcome = visible.length > 0 ? await atLeast(1, visible, (item) => examine(image, item, attestor)) : undefined;
  if (outcome && outcome.result !== 'fail') return outcome;
  const hidden = evidence.filter((item) => item.role === 'signature' && !visible.includes(item));
  const where = repository ? ` in ${repository}` : '';
  return (
    closest([...(outcome ? [outcome] : []), ...(await nearMisses(image, hidden, attestor))]) ??
    fail('unsigned', `The image has no signature${where}. Have it signed by ${name}.`)
  );
}

async function attestation(image: InspectedImage, demand: AttestationDemand): Promise<Outcome> {
  const { attestor, predicateType, exclusive, test } = demand;
  const evidence = await image.evidence({ repository: attestor.repository, attestations: true });
  const ofType = evidence.filter((item) => item.predicateType === predicateType);
  const visible = visibleTo(attestor.forms, evidence).filter((item) => ofType.includes(item));
  const examined = await Promise.all(visible.map((item) => examine(image, item, attestor)));
  const refuse = (message: string): Failure =>
    fail('attestation', `It needs an attestation of type ${predicateType}. ${message}`);

  const stranger = exclusive ? examined.find((outcome) => outcome.stranger) : undefined;
  if (stranger?.result === 'fail') return refuse(stranger.message);
  const passes = examined.filter((outcome) => outcome.result === 'pass');
  const undecided = examined.find((outcome) => outcome.result === 'unknown');
  if (passes.length > 0) {
    const found = merge(passes);
    if (!test) return found;
    const tested = await atLeast(found.statements.length, found.statements, test);
    // A statement that could not be verified might be one that fails the test.
    return tested.result === 'pass' ? (undecided ?? found) : tested;
  }
  if (undecided) return undecided;
  const hidden = ofType.filter((item) => !visible.includes(item));
  const miss = closest([
    ...examined.filter((outcome) => outcome.result === 'fail'),
    ...(await nearMisses(image, hidden, attestor)),
  ]);
  return refuse(miss?.message ?? `The image has none. Have ${attestor.name} attest it.`);
}

/** What is wrong with evidence that the verifier does not find: its form, unless it would fail anyway. */
function nearMisses(image: InspectedImage, hidden: readonly Evidence[], attestor: Attestor): Promise<Failure[]> {
  return Promise.all(
    hidden.map(async (item) => {
      const outcome = await examine(image, item, attestor);
      const verb = item.role === 'signature' ? 'signed' : 'attested';
      return outcome.result === 'fail'
        ? outcome
        : fail('format', `The image is ${verb}, but ${whyMissed(attestor.forms, item)}`);
    }),
  );
}
