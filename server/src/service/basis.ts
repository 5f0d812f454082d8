// What the worker tells the server's thread about an open file, so that a keystroke can be answered there. Plain data.
import type { ClusterFacts } from '../cluster/facts';
import { mapResources, packResource, type PlainResource, type PolicyInputs } from '../cluster/policy-inputs';
import type { RenderedCoverage, TextReading } from '../deploy/as-it-stands';
import type { Environment } from '../engine/environment';
import type { ClusterNames } from '../engine/report';
import { type Finding, identify } from '../findings/finding';
import type { ConfigProblem } from '../project/config/config';
import type { Secrets } from '../util/mask';
import type { FileState, ImageElsewhere } from './file-state';
import { type ShownImage, shownImage } from './shown-image';

export interface PlainEnvironment extends Environment {
  /** Compiled policies are no plain data, so what they were compiled from takes their place. */
  readonly policies: undefined;
  readonly policyInputs?: PolicyInputs<PlainResource>;
}

/** All that diagnostics, hovers and inlay hints are made from. */
export interface ShownFile {
  readonly file: string;
  readonly root: string;
  /** How many the project has. What holds in all of them need not name any. */
  readonly clusterCount: number;
  /** All spans are in this version. */
  readonly text: string;
  readonly findings: readonly Finding[];
  readonly configProblems: readonly ConfigProblem[];
  readonly images: readonly ShownImage[];
  /** Those whose result is in another file, and that may have a part in this one. */
  readonly imagesElsewhere: readonly (ShownImage & Pick<ImageElsewhere, 'keys'>)[];
  readonly secrets: Secrets;
}

export interface Basis extends ShownFile, RenderedCoverage {
  /** Those of the findings that come from renderings, and those that come from registries. */
  readonly ofRenderings: readonly Finding[];
  readonly ofImages: readonly Finding[];
  readonly hasFailedTarget: boolean;
  /** How to judge the text itself, for each group of clusters. */
  readonly groups: readonly {
    readonly environmentId: number;
    readonly clusters: ClusterNames;
    readonly reading: TextReading;
  }[];
  /** Those of the groups that the file's previous basis did not have. */
  readonly environments: readonly PlainEnvironment[];
}

export function shownOf(state: FileState): ShownFile {
  const { text, findings, configProblems, secrets } = state;
  const images = Array.from(state.images, ([image, result]) => shownImage(image, result));
  const imagesElsewhere = [...state.imagesElsewhere].flatMap(([{ image, keys }, result]) =>
    keys ? { ...shownImage(image, result), keys } : [],
  );
  return { ...surroundingsOf(state), text, findings, configProblems, images, imagesElsewhere, secrets };
}

export type Surroundings = Pick<ShownFile, 'file' | 'root' | 'clusterCount'>;

export function surroundingsOf({ file, project }: FileState): Surroundings {
  return { file, root: project.root, clusterCount: project.deployment.names.length };
}

export function basisOf(state: FileState, previous: Pick<Basis, 'groups'> | undefined): Basis {
  const { file, project, own } = state;
  const keyOf = (finding: Finding): string => `${finding.span.start} ${identify(finding)}`;
  // A workload's finding without a resource is in a patch, which only the worker can read.
  const ofOwnText = new Set(own.report.findings.filter(({ resource, workload }) => resource ?? !workload).map(keyOf));
  const all = state.findings.map((finding) => ({ finding, plain: asPlainData(finding) }));
  const others = all.filter(({ plain }) => !ofOwnText.has(keyOf(plain)));
  const sent = new Set(previous?.groups.map(({ environmentId }) => environmentId));
  return {
    ...shownOf(state),
    findings: all.map(({ plain }) => plain),
    ofRenderings: others.flatMap(({ finding, plain }) => (finding.image ? [] : plain)),
    ofImages: others.flatMap(({ finding, plain }) => (finding.image ? plain : [])),
    hasFailedTarget: Boolean(project.admissions?.whyNotRendered(file).length),
    isOwned: own.isOwned,
    renderedTexts: own.renderedTexts,
    groups: own.analyses.map(({ facts, clusters, analysis: { reading } }) => ({
      environmentId: facts.environment.id,
      clusters,
      reading,
    })),
    environments: own.analyses.flatMap(({ facts }) => (sent.has(facts.environment.id) ? [] : packEnvironment(facts))),
  };
}

/** Only what a diagnostic or a hover shows. */
function asPlainData(finding: Finding): Finding {
  const { rule, severity, mode, message, explanation, span, related, via, clusters, missing } = finding;
  return {
    rule,
    severity,
    mode,
    message,
    explanation,
    span,
    related,
    via,
    clusters,
    missing,
    identity: identify(finding),
    proposals: [],
  };
}

function packEnvironment({ environment, policyInputs }: ClusterFacts): PlainEnvironment {
  return {
    ...environment,
    policies: undefined,
    policyInputs: policyInputs && mapResources(policyInputs, packResource),
  };
}
