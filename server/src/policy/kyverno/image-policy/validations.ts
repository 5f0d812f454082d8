// Runs the `validations` of an ImageValidatingPolicy for one image.
//
// CEL is evaluated synchronously, and cannot wait for a registry. When it asks about a signature that has not been
// looked at, the question is noted, the registry is asked, and the expression runs again.
import { compileCel, evaluate, holds, MissingField, type Activation, type Host } from '../../../expressions/cel';
import { fieldsRead } from '../../../expressions/cel-syntax';
import { regExpTest } from '../../../expressions/regexp';
import { atLeast, closest, fail, merge, sentence, unsupported, type Outcome } from '../../../images/outcome';
import { settled, type Requirement, type RequirementChecker } from '../../../images/requirement';
import type { AdmissionRequest } from '../../../kubernetes/admission-request';
import { CONTAINER_LISTS } from '../../../kubernetes/pod';
import { isUnknown, orUnknown, type Tristate, Unknown } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { activationOf, withVariables } from '../../activation';
import { PolicyReader } from '../../reader';
import type { PolicyResources } from '../../resources';
import { runLimited, SAMPLE_IMAGE } from '../../runaway';
import { messageOf } from '../../validations';
import { attestorOf, predicateTypeOf } from './attestors';

export interface ValidationInput {
  readonly spec: Value;
  readonly project: PolicyResources;
  readonly request: AdmissionRequest;
  /** The image as the expressions see it. */
  readonly image: string;
  /** Every list in `images`, and whether the image is in it. */
  readonly lists: ReadonlyMap<string, boolean>;
}

/** Whether an attestor signed the image, or with `attestation`, that attestation of it. */
interface SignatureQuery {
  readonly attestor: string;
  readonly attestation?: string;
}

/** One evaluation of one validation. */
interface ValidationRun {
  readonly truth: Tristate;
  /** The answers that it used. */
  readonly used: readonly Outcome[];
  readonly readPayload: boolean;
  readonly activation: Activation;
}

export class Validations {
  private readonly answers = new Map<string, Outcome>();
  private readonly pending = new Map<string, SignatureQuery>();

  constructor(
    private readonly input: ValidationInput,
    private readonly checkRequirement: RequirementChecker,
  ) {}

  run(): Promise<Outcome> {
    const { spec, lists } = this.input;
    // A validation of other lists has nothing to say about this image.
    const relevant = spec.get('validations').items.filter((validation) => {
      const compiled = compileCel(validation.get('expression').string ?? '');
      const read = isUnknown(compiled) ? [] : fieldsRead(compiled.tree, 'images');
      return read.length === 0 || read.some((list) => lists.get(list) !== false);
    });
    return atLeast(relevant.length, relevant, (validation) => this.decide(validation));
  }

  /**
   * Evaluates again with more and more of the unknown answers taken as yes. If the result is always the same, it is
   * certain.
   */
  private async decide(validation: Value): Promise<Outcome> {
    const strict = await this.settle(validation, 0);
    const unknowns = (): Outcome[] => [...this.answers.values()].filter(({ result }) => result === 'unknown');
    for (let granted = 1; granted <= unknowns().length; granted++) {
      const lenient = await this.settle(validation, granted);
      const deciding = lenient.used.find(({ result }) => result === 'unknown');
      if (deciding && (lenient.truth !== strict.truth || isUnknown(strict.truth))) return deciding;
    }
    return outcomeOf(strict, validation);
  }

  private async settle(validation: Value, granted: number): Promise<ValidationRun> {
    for (;;) {
      const run = this.limitedAttempt(validation, granted);
      if (this.pending.size === 0) return run;
      for (const [key, question] of this.pending)
        this.answers.set(key, await this.checkRequirement(this.requirementOf(question)));
      this.pending.clear();
    }
  }

  private limitedAttempt(validation: Value, granted: number): ValidationRun {
    const { result } = runLimited(validation, this.input.request, (request, isSample) => {
      if (!isSample) return this.attempt(validation, granted);
      const extracted = this.input.spec.get('images').items.map((item) => item.get('name').string ?? '');
      const lists = new Map([...CONTAINER_LISTS, ...extracted].map((name) => [name, true]));
      const sample = { ...this.input, request, image: SAMPLE_IMAGE, lists };
      return new Validations(sample, this.checkRequirement).attempt(validation, 0);
    });
    // `holds` gives an unknown as its answer, and throws none.
    return result as ValidationRun;
  }

  private attempt(validation: Value, granted: number): ValidationRun {
    const used: Outcome[] = [];
    let readPayload = false;
    const yes = [...this.answers.values()].filter(({ result }) => result === 'unknown').slice(0, granted);
    const count = (image: string, attestors: readonly string[], attestation?: string): number => {
      this.assertOwn(image);
      const outcomes = attestors.map((attestor) => this.answer({ attestor, attestation }));
      if (!outcomes.every((outcome) => outcome !== undefined)) throw new Unknown('the registry has not been asked');
      used.push(...outcomes);
      return outcomes.filter((outcome) => outcome.result === 'pass' || yes.includes(outcome)).length;
    };
    const payload = (image: string, attestation: string): unknown => {
      this.assertOwn(image);
      readPayload = true;
      return this.payload(attestation, used);
    };
    const activation = this.activationWith({
      verifySignatures: count,
      verifyAttestations: (image, attestation, attestors) => count(image, attestors, attestation),
      payload,
    });
    const truth = holds(validation.get('expression'), activation);
    return { truth, used, readPayload, activation };
  }

  private answer(question: SignatureQuery): Outcome | undefined {
    const key = JSON.stringify([question.attestation, question.attestor]);
    if (!this.answers.has(key)) this.pending.set(key, question);
    return this.answers.get(key);
  }

  /** Kyverno keeps the last statement that it verified, and has none before that. */
  private payload(attestation: string, used: Outcome[]): unknown {
    const prefix = JSON.stringify([attestation]).slice(0, -1);
    const outcomes = [...this.answers].flatMap(([key, outcome]) => (key.startsWith(prefix) ? outcome : []));
    const statement = merge(outcomes.filter((outcome) => outcome.result === 'pass')).statements.at(-1);
    if (statement) return statement;
    used.push(...outcomes);
    throw new MissingField(
      `the attestation ${attestation} is read without having been verified`,
      this.named('attestations', attestation),
    );
  }

  private assertOwn(image: string): void {
    if (image !== this.input.image) throw new Unknown('an expression verifies an image that is not from its images');
  }

  private activationWith(host: Omit<Host, 'resource'>): Activation {
    const { spec, project, request, image, lists } = this.input;
    const activation = activationOf(request, project);
    const names = (key: string): Map<string | undefined, string | undefined> =>
      new Map(spec.get(key).items.map((item) => [item.get('name').string, item.get('name').string]));
    const images = new Map([...lists].map(([list, member]) => [list, member ? [image] : []]));
    const more = { images, attestors: names('attestors'), attestations: names('attestations') };
    return withVariables(spec, { ...activation, host: { ...activation.host, ...host } }, more);
  }

  private requirementOf({ attestor, attestation }: SignatureQuery): Requirement {
    const activation = this.activationWith({});
    const compute = (expression: Value): string => String(evaluate(expression, activation));
    const reader = new PolicyReader(this.input.project, { compute, regExp: regExpTest });
    const requirement = orUnknown((): Requirement => {
      const by = attestorOf(this.named('attestors', attestor), reader);
      if (attestation === undefined) return { type: 'signature', attestor: by };
      return {
        type: 'attestation',
        attestor: by,
        predicateType: predicateTypeOf(this.named('attestations', attestation), reader),
      };
    });
    return isUnknown(requirement) ? settled(unsupported(requirement)) : requirement;
  }

  private named(key: string, name: string): Value {
    const list = this.input.spec.get(key);
    const item = list.items.findLast((candidate) => candidate.get('name').string === name);
    if (!item) throw new Unknown(`${key} has no ${name}`, list);
    return item;
  }
}

function outcomeOf({ truth, used, readPayload, activation }: ValidationRun, validation: Value): Outcome {
  if (truth === true) return merge(used.filter((outcome) => outcome.result === 'pass'));
  // A field that an attestation lacks fails in Kyverno too. One that the object lacks may get a default in the cluster.
  if (isUnknown(truth) && !(truth instanceof MissingField && readPayload)) return unsupported(truth);
  const message = messageOf(validation, activation);
  const says = message ? ` The policy says: ${sentence(message.trim())}` : '';
  const cause = closest(used.filter((outcome) => outcome.result === 'fail'));
  const field = validation.get('expression');
  if (cause) return { ...fail(cause.reason, cause.message + says), field };
  const expression = field.string?.trim().replace(/\s+/g, ' ');
  const problem = `It fails the validation ${expression}${truth ? ` (${truth.why})` : ''}.`;
  return { ...fail(readPayload ? 'attestation' : 'other-signer', problem + says), field };
}
