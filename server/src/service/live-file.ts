// An open file on the server's thread. A text that the worker has checked gets the worker's findings. A newer one is judged
// here by the facts that the worker last sent, and the findings of renderings move along with their lines.
import { compileFrom, mapResources, unpackResource } from '../cluster/policy-inputs';
import { analyseText, ownAdditions, ownReport } from '../deploy/as-it-stands';
import { PositionMap } from '../deploy/position-map';
import { analyse, type Analysis } from '../engine/analyse';
import type { Environment } from '../engine/environment';
import type { ClusterNames } from '../engine/report';
import { type Finding, inFileOrder } from '../findings/finding';
import { ignoreName } from '../findings/ignore-comments';
import { bufferOf } from '../project/files/text';
import { attempt } from '../util/attempt';
import { lazy } from '../util/memo';
import type { Span } from '../yaml/span';
import type { Basis, PlainEnvironment, ShownFile } from './basis';
import { masked } from './images';
import { followImages } from './shown-image';
import { quieted, type QuietedFindings, type TypingPhase } from './typing';

export interface LiveState extends ShownFile, QuietedFindings {}

interface GroupAnalysis {
  readonly analysis: Analysis;
  readonly clusters: ClusterNames;
}

export class LiveFile {
  phase: TypingPhase = 'saved';
  private basis?: Basis;
  private environments = new Map<number, Environment>();
  private analyses: readonly GroupAnalysis[] = [];
  private shown?: LiveState;

  /** Calls must not overlap. `others` may have compiled the same policies already. */
  async adopt(basis: Basis, others: readonly LiveFile[]): Promise<void> {
    const known = new Map([this, ...others].flatMap(({ environments }) => [...environments]));
    for (const plain of basis.environments) if (!known.has(plain.id)) known.set(plain.id, await unpack(plain));
    const ids = basis.groups.map(({ environmentId }) => environmentId);
    // It was meant for the file as it was before it was closed and opened again. Another follows.
    if (!ids.every((id) => known.has(id))) return;
    this.environments = new Map([...known].filter(([id]) => ids.includes(id)));
    this.basis = basis;
  }

  /** Nothing until the worker has had its first look at the file. */
  stateOf(text: string): LiveState | undefined {
    const { basis, phase, shown } = this;
    if (!basis) return undefined;
    const positions = lazy(() => new PositionMap(basis.text, text));
    const moved = <T extends { readonly span: Span }>(item: T): T => ({ ...item, span: positions().follow(item.span) });
    // A fault in Podmit itself is reported by the worker, which runs into it too.
    this.analyses = attempt(() => this.analyse(basis, text, positions))?.value ?? [];
    const analysis = this.analyses[0]?.analysis ?? analyse('', { id: 0 });

    let { findings: all, images } = basis;
    if (text !== basis.text) {
      const rendered = basis.ofRenderings.map(moved);
      images = followImages(images, positions(), analysis);
      const ofImages = basis.ofImages
        .map(moved)
        .filter(({ span }) => images.some((one) => one.span.start === span.start));
      const own = ownAdditions(ownReport(this.analyses), text, { findings: rendered }, basis).findings;
      const isAudible = (finding: Finding): boolean => !analysis.silences(ignoreName(finding), finding.span);
      all = inFileOrder([...[...rendered, ...ofImages].filter(isAudible), ...masked(own, basis.secrets)]);
    }
    const { file, root, clusterCount, imagesElsewhere, secrets, hasFailedTarget } = basis;
    const { findings, holdsBack } = quieted({ text, analysis, hasFailedTarget }, all, shown, phase);
    const configProblems = phase === 'typing' && !shown?.configProblems.length ? [] : basis.configProblems.map(moved);
    this.shown = {
      file,
      root,
      clusterCount,
      text,
      findings,
      configProblems,
      images,
      imagesElsewhere,
      secrets,
      holdsBack,
    };
    return this.shown;
  }

  /** Only the documents that have changed are judged again. */
  private analyse({ groups }: Basis, text: string, positions: () => PositionMap): GroupAnalysis[] {
    const follow = (offset: number): number => positions().follow({ start: offset, end: offset }).start;
    let earlier = this.analyses[0]?.analysis;
    return ('why' in bufferOf(text) ? [] : groups).map(({ environmentId, clusters, reading }, index) => {
      const environment = this.environments.get(environmentId) as Environment;
      const skipped = reading.skipped.map(({ start, end }) => ({ start: follow(start), end: follow(end) }));
      earlier = analyseText(text, { ...reading, skipped }, environment, this.analyses[index]?.analysis ?? earlier);
      return { analysis: earlier, clusters };
    });
  }
}

async function unpack({ policyInputs, ...plain }: PlainEnvironment): Promise<Environment> {
  if (!policyInputs) return plain;
  const code = await (await import('../policy')).loadPolicyCode(policyInputs.engines);
  return { ...plain, policies: compileFrom(mapResources(policyInputs, unpackResource), code) };
}
