import path from 'node:path';
import picomatch from 'picomatch';
import type { TrustRule } from '../../images/trust';
import { attributesOf } from '../../util/distinguished-name';
import { readDocument, readDocuments } from '../../yaml/document';
import type { Value } from '../../yaml/value';
import { isInside, relativePath } from '../files/paths';
import { asOnDisk, hasSameLetters } from '../files/spelling';
import type { TrackedReads } from '../files/tracked-reads';
import { type ClusterEntry, type Config, CONFIG_NAME, type ConfigProblem, DEFAULT_CONFIG } from './config';
import type { ClusterData, ConfigData, TrustData } from './schema';
import { problemAt, validate } from './validate';

const PUBLIC_PEM = /-----BEGIN (?:(?:RSA )?PUBLIC KEY|CERTIFICATE)-----/;

/** Never throws: a config that cannot be used comes back with its problems. */
export function loadConfig(file: string, reads: TrackedReads): Config {
  const text = reads.text(file);
  if (text !== undefined) return parseConfig(file, text, reads);
  const read = reads.files.read(file);
  const message = 'why' in read ? read.why : 'It cannot be read';
  return { ...DEFAULT_CONFIG, file, problems: [{ span: { start: 0, end: 0 }, message }] };
}

export function parseConfig(file: string, text: string, reads: TrackedReads): Config {
  const second = readDocuments(text).filter(({ root }) => !root.isUnset)[1];
  const document = readDocument(text);
  const data = second
    ? [{ span: second.root.focus, message: 'It must hold only one YAML document' }]
    : validate(document);
  if (Array.isArray(data)) return { ...DEFAULT_CONFIG, file, text, problems: data };

  const resolver = new ConfigResolver(file, reads);
  const config = resolver.config(data, document.root);
  const { problems, inputs } = resolver;
  return { ...(problems.length > 0 ? DEFAULT_CONFIG : config), file, text, problems, inputs };
}

/** Makes paths absolute and reads keys, noting what is not there. */
class ConfigResolver {
  readonly problems: ConfigProblem[] = [];
  readonly inputs: string[] = [];
  private readonly folder: string;

  constructor(
    private readonly file: string,
    private readonly reads: TrackedReads,
  ) {
    this.folder = path.dirname(file);
  }

  config(data: ConfigData, root: Value): Config {
    const { podSecurity, exclude = [], discoverPolicies = true, images = {}, helm = [], kinds = [] } = data;
    const rootField = root.get('images', 'trustedRoot');
    const trustedRoot = rootField.isSet ? this.existing(rootField) : undefined;
    if (trustedRoot) this.reads.dependOn(trustedRoot);
    return {
      ...DEFAULT_CONFIG,
      podSecurity,
      cluster: this.cluster(data.cluster ?? {}, root.get('cluster')),
      clusters: Object.entries(data.clusters ?? {}).map(([name, entry]) =>
        this.entry(name, entry, root.get('clusters', name)),
      ),
      sources: new Map(root.get('sources').entries.map(([address, folder]) => [address, this.existing(folder)])),
      discoverPolicies,
      exclude,
      excludes: excluder(this.folder, exclude),
      policies: root.get('policies').items.map((item) => this.existing(item)),
      images: {
        trust: (images.trust ?? []).map((rule, index) => this.trustRule(rule, root.get('images', 'trust', index))),
        keys: new Map(
          root.get('images', 'keys').entries.map(([name, value]) => [name, this.key(value.string ?? '', value).pem]),
        ),
        ignore: images.ignore ?? [],
        uncovered: images.uncovered,
        trustedRoot,
      },
      // A values file that is missing, remote or outside the project is reported when the chart is rendered.
      helm: helm.map(({ namespace }, index) => ({
        chart: this.existing(root.get('helm', index, 'chart')),
        values: root
          .get('helm', index, 'values')
          .items.map((item) => (item.string?.includes('://') ? item.string : this.resolve(item))),
        namespace,
      })),
      kinds: kinds.map(({ group, podSpecs = [], ...row }) => ({
        ...row,
        groups: [group.replace(/\/.*/, '')],
        podSpecs,
      })),
    };
  }

  private cluster(
    { version, platform, snapshot: given }: NonNullable<ConfigData['cluster']>,
    value: Value,
  ): Config['cluster'] {
    // It need not exist yet, or no first snapshot could be taken.
    const snapshot = given && this.resolve(value.get('snapshot'));
    if (snapshot) this.inputs.push(snapshot);
    return { version, platform, snapshot };
  }

  private entry(name: string, data: ClusterData, value: Value): ClusterEntry {
    const { podSecurity, destinations = [], labels = {}, variables = {}, apiVersions = [] } = data;
    return {
      name,
      paths: value.get('paths').items.map((item) => this.existing(item)),
      destinations,
      labels,
      variables: Object.fromEntries(Object.entries(variables).map(([key, setting]) => [key, String(setting)])),
      apiVersions,
      cluster: this.cluster(data, value),
      podSecurity,
      policies: value.get('policies').items.map((item) => this.existing(item)),
    };
  }

  private trustRule(
    { key, notary, requireLog = true, annotations = {}, mode = 'enforce', ...rest }: TrustData,
    value: Value,
  ): TrustRule {
    if ([key, rest.keyless, notary].filter(Boolean).length !== 1)
      this.problems.push(problemAt(value, 'needs either key or keyless, or else notary'));
    if (notary && rest.attestation)
      this.problems.push(problemAt(value.get('attestation'), 'cannot be used with notary'));
    const source = { file: this.file, span: value.focus, message: 'The trust rule' };
    return {
      ...rest,
      requireLog,
      annotations,
      mode,
      source,
      notary: notary && this.notary(notary, value.get('notary')),
      key: key ? this.key(key, value.get('key')) : undefined,
    };
  }

  private key(given: string, value: Value): NonNullable<TrustRule['key']> {
    const inline = given.includes('-----BEGIN');
    const before = this.problems.length;
    const pem = inline ? given : (this.reads.text(this.existing(value)) ?? '');
    if (this.problems.length === before && !isPublicKey(pem)) {
      this.problems.push(problemAt(value, 'is not a public key in PEM form'));
    }
    if (pem.split(/-----BEGIN (?:RSA )?PUBLIC KEY/).length > 2) {
      this.problems.push(problemAt(value, 'holds several keys. Give each a rule of its own'));
    }
    return { pem, name: inline ? 'the key in .podmit.yaml' : given };
  }

  private notary({ certificates, subject }: NonNullable<TrustData['notary']>, value: Value): TrustRule['notary'] {
    if (subject !== undefined && !['C', 'ST', 'O'].every((key) => attributesOf(subject).get(key))) {
      this.problems.push(
        problemAt(value.get('subject'), 'must have at least C, ST and O, as in "C=US, ST=WA, O=Acme"'),
      );
    }
    const forTimestamps = value.get('timestampCertificates');
    return {
      subject,
      name: certificates.includes('-----BEGIN') ? CONFIG_NAME : certificates,
      certificates: this.certificates(value.get('certificates')),
      timestampCertificates: forTimestamps.isSet ? this.certificates(forTimestamps) : undefined,
    };
  }

  private certificates(value: Value): string {
    const given = value.string ?? '';
    const before = this.problems.length;
    const pem = given.includes('-----BEGIN') ? given : (this.reads.text(this.existing(value)) ?? '');
    if (this.problems.length === before && !(pem.includes('BEGIN CERTIFICATE') && isPublicKey(pem))) {
      this.problems.push(problemAt(value, 'holds no certificate in PEM form'));
    }
    return pem;
  }

  /** To look for a file on a share, Windows logs the user in there. A repository must not choose that machine. */
  private resolve(value: Value): string {
    const file = path.resolve(this.folder, value.string ?? '');
    const { root } = path.parse(file);
    if (!root.startsWith('\\\\') || hasSameLetters(root, path.parse(this.folder).root)) return asOnDisk(file);
    this.problems.push(problemAt(value, `names ${value.string}, which is on a network share. Map that to a drive`));
    return this.folder;
  }

  private existing(value: Value): string {
    const file = this.resolve(value);
    this.inputs.push(file);
    if (!this.reads.exists(file)) this.problems.push(problemAt(value, `names ${value.string}, which does not exist`));
    return file;
  }
}

export function isPublicKey(pem: string): boolean {
  try {
    // Loaded here, because it would slow the start of every command.
    return PUBLIC_PEM.test(pem) && process.getBuiltinModule('node:crypto').createPublicKey(pem).type === 'public';
  } catch {
    return false;
  }
}

/** A pattern that matches a folder covers all that is in it. */
function excluder(folder: string, patterns: readonly string[]): Config['excludes'] {
  if (patterns.length === 0) return DEFAULT_CONFIG.excludes;
  const globs = patterns.map((pattern) => pattern.replace(/^\.?\/|\/$/g, '') || '**');
  const options = { dot: true, nonegate: true };
  const matches = picomatch([...globs, ...globs.map((glob) => `${glob}/**`)], options);
  return (file) => file !== folder && isInside(folder, file) && matches(relativePath(folder, file));
}
