// The builds of a project, and which of them judge a file.
import path from 'node:path';
import { isInside } from '../files/paths';
import type { Build } from './build';
import type { RenderHost } from './contract';
import { releasesOf } from './helm/release';
import { Overlay, topOverlays } from './kustomize/overlay';
import type { Sources } from './sources';

export class Catalog {
  private readonly tops: readonly Build[];
  private readonly kustomizations: readonly string[];
  private readonly byFile = new Map<string, readonly Build[]>();
  private readonly namedOverlays = new WeakMap<readonly string[], readonly Build[]>();

  constructor(
    host: RenderHost,
    private readonly sources: Sources,
  ) {
    const releases = releasesOf(host, sources);
    this.kustomizations = host.kustomizations().filter((file) => !releases.some((release) => release.judges(file)));
    this.tops = [...releases, ...topOverlays(this.kustomizations, sources)];
  }

  /** Those that nothing else includes. */
  including(file: string): readonly Build[] {
    const builds = this.byFile.get(file) ?? this.tops.filter((build) => build.judges(file));
    this.byFile.set(file, builds);
    return builds;
  }

  /** Whoever names an overlay asks about that build, and not about others elsewhere that share its files. */
  judging(file: string, named: readonly string[]): readonly Build[] {
    const asked = this.overlaysNamed(named).filter((overlay) => overlay.judges(file));
    if (asked.length === 0) return this.including(file);
    const alsoInside = this.including(file).filter(
      ({ id, manifest }) =>
        named.some((name) => isInside(name, manifest)) && !asked.some((overlay) => overlay.id === id),
    );
    return [...asked, ...alsoInside];
  }

  private overlaysNamed(named: readonly string[]): readonly Build[] {
    let overlays = this.namedOverlays.get(named);
    if (!overlays) {
      const names = new Set(named);
      const files = this.kustomizations.filter((file) => names.has(file) || names.has(path.dirname(file)));
      const known = files.filter((file) => this.including(file).length > 0);
      overlays = known.map((file) => new Overlay(file, this.sources)).filter(({ deployable }) => deployable);
      this.namedOverlays.set(named, overlays);
    }
    return overlays;
  }
}
