// One release of a helmfile, with the templates that it inherits and its strings filled in.
import path from 'node:path';
import { isTemplateName } from '../../project/files/paths';
import { dataAt, mapStrings, withValue } from '../../yaml/data';
import { leavesOf } from '../../yaml/paths';
import type { ListedTarget } from '../listed/listing';
import {
  contentsOfRelease,
  type ListedData,
  type ListedPatch,
  type ListedRelease,
  type ListedSetting,
} from '../listed/release';
import { withUnknownsNamed } from '../listed/unknowns';
import { dataOf, placeOf, textOf, type Written } from '../listed/written';
import { NotRendered, orReason } from '../not-rendered';
import { below, itemsBelow } from '../origin';
import { chartOf } from './chart';
import { Reader, type TemplateScope, valuesOf } from './reader';
import { type HelmfileState, mayLackFiles } from './state';
import { PIPE_HELMFILE } from './translate';

/** Helmfile fills in a release's names this often, since they may refer to each other. */
const MAX_ROUNDS = 6;
const NAMES = { Name: 'name', Chart: 'chart', Namespace: 'namespace', ChartVersion: 'version' };
const SECRET_REFERENCE = /(?:secret)?ref\+\w+:\/\/[^+\n]*\+?/g;
/** These change what is deployed in ways that Podmit cannot follow. */
const UNFOLLOWED = ['postRenderer', 'dependencies', 'forceNamespace'];

/** A release or a template, and the keys that are not inherited from it. */
interface Ancestor {
  readonly written: Written;
  readonly except: readonly string[];
}

/** Nothing for a release that is switched off. */
export async function entryOf(
  written: Written,
  state: HelmfileState,
  before: Reader,
): Promise<ListedTarget | undefined> {
  const reader = new Reader(before.context, before);
  const release = new HelmfileRelease(written, state, reader);
  const contents = await orReason(async () => {
    const listed = await release.read();
    return listed && contentsOfRelease(listed, reader.context.unknowns);
  });
  const named = below(written, 'name');
  const definedAt = written.map.definedAt(named.value.isSet ? named : written);
  const name = withUnknownsNamed(release.names.Name || textOf(named));
  return (
    contents && {
      kind: 'HelmfileRelease',
      name,
      definedAt,
      files: reader.files,
      contents,
      chart: release.folder,
    }
  );
}

class HelmfileRelease {
  names: Readonly<Record<string, string>> = {};
  folder?: string;
  private labels: Readonly<Record<string, string>> = {};
  private ancestors: readonly Ancestor[] = [];

  constructor(
    private readonly written: Written,
    private readonly state: HelmfileState,
    private readonly reader: Reader,
  ) {}

  /** Rejects with `NotRendered`. */
  async read(): Promise<ListedRelease | undefined> {
    const { state, reader } = this;
    const { unknowns } = reader.context;
    this.ancestors = this.ancestorsOf(this.written, state.top.items('defaultInherit').map(textOf), []);
    await this.fillNames();
    if (!(await this.isEnabled())) return undefined;

    const [name = '', chartName = '', namespace, version = ''] = Object.keys(NAMES).map((key) => this.names[key]);
    const namedBy = this.last('chart') ?? this.written;
    const apiVersions = [this.items('apiVersions'), state.top.items('apiVersions')].find(({ length }) => length > 0);
    const secrets = await Promise.all(this.items('secrets').map((one) => this.filled(one)));
    const chart = chartOf(
      { name: unknowns.known(chartName), version: unknowns.known(version), namedBy },
      state,
      reader.context,
    );
    if (typeof chart === 'string') this.folder = chart;
    return {
      chart,
      name,
      namespace: textOf(state.top.last('namespace')) || namespace || undefined,
      kubeVersion: unknowns.known(textOf(this.last('kubeVersion') ?? state.top.last('kubeVersion'))) || undefined,
      apiVersions: apiVersions?.map(textOf),
      values: await this.values(),
      settings: await this.settings(),
      secrets: [
        ...reader.unseenSecrets.keys(),
        ...secrets.filter(Boolean).map((one) => path.join(state.folder, unknowns.known(one))),
      ],
      patches: await this.patches(),
      doubts: [...reader.doubts, ...this.unfollowed()],
    };
  }

  /** The templates first, as Helmfile merges them. */
  private ancestorsOf(written: Written, byDefault: readonly string[], seen: readonly string[]): Ancestor[] {
    const inherit = below(written, 'inherit');
    const own = (inherit.value.kind === 'map' ? [inherit] : itemsBelow(inherit)).map((entry) => ({
      entry,
      name: textOf(below(entry, 'template')),
    }));
    const implied = byDefault
      .filter((name) => !own.some((one) => one.name === name))
      .map((name) => ({ entry: written, name }));
    const inherited = [...implied, ...own].flatMap(({ entry, name }) => {
      const template = this.state.top.last('templates', name);
      if (!template || seen.includes(name)) {
        const reason = `its template ${name} ${template ? 'inherits itself' : 'is not defined'}`;
        throw new NotRendered(reason, placeOf(entry), 'Correct its inherit.');
      }
      const left = entry.value.get('except').strings;
      return this.ancestorsOf(template, [], [...seen, name]).map((one) => ({
        ...one,
        except: [...one.except, ...left],
      }));
    });
    return [...inherited, { written, except: [] }];
  }

  private all(key: string): Written[] {
    const having = this.ancestors.filter(({ except }) => !except.includes(key));
    return having.map(({ written }) => below(written, key)).filter(({ value }) => value.isSet && value.scalar !== '');
  }

  /** The release overrides its templates. */
  private last(key: string): Written | undefined {
    return this.all(key).at(-1);
  }

  private items(key: string): Written[] {
    return this.all(key).flatMap((one) => itemsBelow(one));
  }

  private get scope(): TemplateScope {
    const fields = {
      Release: { ...this.names, Labels: this.labels, KubeContext: textOf(this.last('kubeContext')) },
      Namespace: textOf(this.state.top.last('namespace')),
    };
    return { ...this.state, fields };
  }

  private filled(written: Written | undefined): Promise<string> {
    return written
      ? this.reader.fillString(textOf(written), written, this.state.folder, this.scope)
      : Promise.resolve('');
  }

  private async fillNames(): Promise<void> {
    const names = Object.entries(NAMES).map(([field, key]) => [field, this.last(key)] as const);
    const labels = [...this.all('labels'), ...this.state.top.all('commonLabels')].flatMap((map) =>
      map.value.keys.map((key) => [key, below(map, key)] as const),
    );
    const each = async (all: typeof names, read: (one?: Written) => Promise<string>): Promise<Record<string, string>> =>
      Object.fromEntries(await Promise.all(all.map(async ([key, one]) => [key, (await read(one)).trim()] as const)));
    for (let round = 0; round <= MAX_ROUNDS; round++) {
      const read = (one?: Written): Promise<string> => (round === 0 ? Promise.resolve(textOf(one)) : this.filled(one));
      const before = JSON.stringify([this.names, this.labels]);
      [this.names, this.labels] = await Promise.all([each(names, read), each(labels, read)]);
      if (JSON.stringify([this.names, this.labels]) === before) return;
    }
  }

  /** A release that may be switched on is judged. */
  private async isEnabled(): Promise<boolean> {
    // Helmfile takes a false for a value that is not set, so it overrides nothing.
    const flags = this.all('installed');
    const byFlags = flags.length === 0 || flags.some(({ value }) => value.boolean !== false);
    const installed = (await this.filled(this.last('installedTemplate'))).trim() || String(byFlags);
    const condition = (await this.filled(this.last('conditionTemplate'))).trim() || textOf(this.last('condition'));
    const steps = condition.split('.');
    const values = valuesOf(this.state);
    // Helmfile fails if the map is missing, so it must come from elsewhere.
    const isDecided = steps.length > 1 && dataAt(values, steps.slice(0, -1)) !== undefined;
    const value = dataAt(values, steps);
    const isUnknown = typeof value === 'string' && this.reader.context.unknowns.in(value).length > 0;
    const isOff = isDecided ? value !== true && !isUnknown : /^false$/i.test(condition);
    // A doubt may be about the very template that switched it off.
    return (!/^false$/i.test(installed) && !isOff) || this.reader.doubts.length > 0;
  }

  private async values(): Promise<(string | ListedData)[]> {
    const templates = this.items('valuesTemplate');
    const each = [...templates, ...this.items('values')].map(async (entry, index) => {
      if (entry.value.kind === 'map')
        return [index < templates.length ? await this.filledMap(entry) : this.partOf(entry)];
      const files = await Promise.all((await this.filesNamedBy(entry)).map((file) => this.valuesIn(file)));
      return files.flat();
    });
    const all = (await Promise.all(each)).flat();
    return all.length > 0 ? all : [roomForValues(below(this.written, 'values'))];
  }

  private async valuesIn(file: string): Promise<(string | ListedData)[]> {
    const isAsWritten = !isTemplateName(file) && !this.reader.context.sources.text(file)?.includes('ref+');
    return isAsWritten ? [file] : (await this.reader.read(file, this.scope)).map((one) => this.partOf(one));
  }

  private async filesNamedBy(entry: Written): Promise<string[]> {
    const handler = textOf(this.last('missingFileHandler') ?? this.state.top.last('missingFileHandler'));
    return this.reader.find(await this.filled(entry), entry, this.state.folder, mayLackFiles(handler));
  }

  private async filledMap(written: Written): Promise<ListedData> {
    const leaves = leavesOf(written.value).filter(({ string }) => string?.includes('{{'));
    const pairs = leaves.map(async (value) => [value.string, await this.filled({ ...written, value })] as const);
    return this.partOf(written, new Map(await Promise.all(pairs)));
  }

  private partOf(written: Written, filled?: ReadonlyMap<string | undefined, string>): ListedData {
    // Helm gets a file as it is, and a map as Helmfile has read it.
    const read = written.value.parent ? dataOf(written) : (written.value.toData() ?? {});
    const data = mapStrings(read, (text, steps) =>
      this.withoutReferences(filled?.get(text) ?? text, () => below(written, ...steps)),
    );
    return { written, data };
  }

  private withoutReferences(text: string, origin: () => Written): string {
    const cure = `Write the value in a file, or ${PIPE_HELMFILE}.`;
    return text.replace(SECRET_REFERENCE, () =>
      this.reader.context.unknowns.mark('a value is a reference to a secret store', placeOf(origin()), cure),
    );
  }

  private async settings(): Promise<ListedSetting[]> {
    const each = ['setTemplate', 'set', 'setString'].flatMap((list) =>
      this.items(list).map(async (entry): Promise<ListedSetting[]> => {
        const read = async (one: Written): Promise<string> =>
          this.withoutReferences(list === 'setTemplate' ? await this.filled(one) : textOf(one), () => one);
        const key = escaped(this.reader.context.unknowns.known(await read(below(entry, 'name'))));
        const setting = (field: string, text: string): ListedSetting => ({
          key,
          text,
          isString: list === 'setString',
          origin: below(entry, field),
        });
        const [value, file] = await Promise.all([read(below(entry, 'value')), read(below(entry, 'file'))]);
        if (value) return [setting('value', escaped(value))];
        if (file)
          return this.reader
            .find(file, entry, this.state.folder)
            .map((one) => ({ ...setting('file', one), isFile: true }));
        const items = await Promise.all(itemsBelow(entry, 'values').map(read));
        return items.length > 0 ? [setting('values', `{${items.map(escaped).join(',')}}`)] : [];
      }),
    );
    return (await Promise.all(each)).flat();
  }

  private async patches(): Promise<ListedPatch[]> {
    const mapsOf = async (key: string): Promise<Written[]> => {
      const each = this.items(key).map(async (entry) => {
        if (entry.value.kind === 'map') return [entry];
        return (
          await Promise.all((await this.filesNamedBy(entry)).map((file) => this.reader.read(file, this.scope)))
        ).flat();
      });
      return (await Promise.all(each)).flat();
    };
    return [
      ...(await mapsOf('jsonPatches')).map((one) => ({
        ...this.partOf(below(one, 'patch')),
        target: one.value.get('target').toData(),
      })),
      ...(await mapsOf('strategicMergePatches')).map((one) => this.partOf(one)),
      ...(await mapsOf('transformers')).map((one) => ({ ...this.partOf(one), isTransformer: true })),
    ];
  }

  private unfollowed(): NotRendered[] {
    const { top } = this.state;
    const flags = top
      .items('helmDefaults', 'args')
      .filter((one) => /^(?:--(?:set|values|post-renderer)|-f)\b/.test(textOf(one)));
    const found = [...UNFOLLOWED.flatMap((key) => [...this.all(key), ...top.all('helmDefaults', key)]), ...flags];
    return found
      .filter(({ value }) => value.scalar || value.items.length > 0)
      .map((one) => {
        const key = typeof one.value.step === 'string' ? one.value.step : 'helmDefaults.args';
        return new NotRendered(
          `Podmit does not apply its ${key}`,
          placeOf(one),
          `To judge it whole, ${PIPE_HELMFILE}.`,
        );
      });
  }
}

/** Stands for a map that is not yet in the list, so that a fix can add it. */
function roomForValues(list: Written): ListedData {
  return {
    written: list,
    data: {},
    writtenAt: () => list,
    respell(change) {
      if (change.op !== 'set' && change.op !== 'append') return undefined;
      const value = withValue(undefined, change.path, change.op === 'set' ? change.value : [change.value]);
      return { op: 'append', path: list.value.path, value };
    },
  };
}

function escaped(text: string): string {
  return text.replace(/[{},]/g, '\\$&');
}
