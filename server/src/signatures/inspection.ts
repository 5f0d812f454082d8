import { parseImageReference, type ImageReference } from '../kubernetes/image-reference';
import type { Answer } from '../registry/cache';
import type { CachedRepository } from '../registry/cached-repository';
import { gathered, LookupError, optional, PartialList } from '../registry/errors';
import { overLimit } from '../registry/faults';
import type { ImageUid, LayerProgress } from '../registry/image-uid';
import { userOf } from '../registry/image-user';
import type { Lookup } from '../registry/lookup';
import { MEGABYTE } from '../registry/oci';
import type { Registries } from '../registry/registries';
import { type Repository, urlOf } from '../registry/repository';
import { SignedFiles } from '../registry/signed-files';
import { getOrCompute } from '../util/collections';
import { SIGNATURE_PREDICATE } from './claims';
import { listLegacyAttestations, listSignatures, type Attachment } from './discovery';
import { fetchSignatures, MAX_SIGNATURE_BYTES, type ParsedSignature } from './evidence';
import type { Evidence, InspectedImage, LookupOptions, Signer, Verification } from './model';
import { VerificationError } from './signature';
import type { TrustedRoots } from './trusted-roots';
import { verify, type VerifyOptions } from './verify';

export interface InspectionContext {
  readonly registries: Registries;
  readonly lookup: Lookup;
  trustedRoots(): Promise<TrustedRoots>;
}

/** What stands behind a piece of evidence, and where it was found. */
interface EvidenceRecord {
  readonly content: ParsedSignature['content'];
  readonly repository: Repository;
  /** By the signer, as JSON. Several workloads and rules may ask about the same one. */
  readonly verifications: Map<string, Promise<Verification>>;
}

/** Each attestation has a limit of its own, but all of an image's are in memory together. */
const MAX_TOTAL_BYTES = 200 * MEGABYTE;

export class Inspection implements InspectedImage {
  private readonly ownRepository: CachedRepository;
  /** The repositories in which evidence was sought, by name. */
  private readonly searched = new Map<string, CachedRepository>();
  private readonly lists = new Map<string, Promise<Attachment[]>>();
  private readonly parsed = new Map<Attachment, Promise<ParsedSignature[]>>();
  private readonly records = new Map<Evidence, EvidenceRecord>();
  private resolved?: Promise<string>;
  private configUser?: Promise<string>;
  private oldestAnswer?: number;
  /** The first look-up of evidence that failed. */
  private failure?: LookupError;

  constructor(
    private readonly image: ImageReference,
    private readonly options: LookupOptions,
    private readonly context: InspectionContext,
  ) {
    this.ownRepository = context.registries.open(image, context.lookup);
  }

  async digest(): Promise<string> {
    return this.image.digest ?? this.resolve();
  }

  async taggedDigest(): Promise<string | undefined> {
    const { digest, tag = 'latest' } = this.image;
    const { value: tagged } = await this.ownRepository.find(tag);
    if (tagged === null || tagged === digest) return tagged ?? undefined;
    const platforms = (await this.ownRepository.manifest(tagged))?.manifests;
    return platforms?.some((platform) => platform.digest === digest) ? digest : tagged;
  }

  async evidence(options: { repository?: string; attestations?: boolean } = {}): Promise<readonly Evidence[]> {
    const repository = this.open(options.repository);
    const attachments = await this.signaturesIn(repository);
    const found = options.attestations
      ? await this.fetch(repository, [
          ...attachments,
          ...(await this.inPart(gathered([this.attestationsIn(repository)]))),
        ])
      : await this.fetchSparingly(repository, attachments);
    if (found.length === 0 && this.failure) throw this.failure;
    // A registry has no signature for a digest that does not exist, either.
    if (!found.some(({ role }) => role === 'signature')) await this.resolve();
    return found;
  }

  async attestationTypes(): Promise<readonly string[]> {
    const repositories = this.searched.size > 0 ? [...this.searched.values()] : [this.ownRepository];
    const lists = repositories.flatMap((repository) => [
      // Cosign 3.0 labels some attestations as signatures, so the content is read where that is cheap.
      this.signaturesIn(repository).then((all) => this.fetchSparingly(repository, all).then(() => all)),
      optional(this.attestationsIn(repository)).then((all) => all ?? []),
    ]);
    const types = (await Promise.all(lists)).flat().map(async (attachment) => {
      const parsed = await this.parsed.get(attachment)?.catch(() => undefined);
      return parsed ? parsed[0]?.evidence.predicateType : attachment.hint;
    });
    const named = (await Promise.all(types)).flatMap((type) => (type && type !== SIGNATURE_PREDICATE ? type : []));
    return [...new Set(named)].sort();
  }

  async verify(evidence: Evidence, signer: Signer): Promise<Verification> {
    const { lookup, registries } = this.context;
    const { trustedRoot: file } = this.options;
    const digest = await this.digest();
    const { content, repository, verifications } = this.recordOf(evidence);
    const options: VerifyOptions = {
      digest,
      now: new Date(lookup.now()),
      describeImage: () => this.ownRepository.describe(digest),
      signedFiles: new SignedFiles(registries, lookup, urlOf(repository, '/')),
      withRoot: async (check) => {
        const roots = await this.context.trustedRoots();
        return file === undefined ? roots.withPublic(lookup, check) : roots.withFile(file, check);
      },
    };
    return getOrCompute(verifications, JSON.stringify(signer), () => verify(content, signer, options));
  }

  async claimsThisImage(evidence: Evidence): Promise<boolean> {
    const { content } = this.recordOf(evidence);
    return !(content instanceof VerificationError) && content.claim.subjects.has(await this.digest());
  }

  unchecked(): LookupError | undefined {
    return this.failure;
  }

  user(): Promise<string> {
    return (this.configUser ??= this.digest().then((digest) => userOf(this.ownRepository, digest)));
  }

  async uid(onProgress?: LayerProgress): Promise<ImageUid> {
    const { uidOf } = await import('../registry/image-uid');
    return uidOf(this.ownRepository, await this.digest(), onProgress);
  }

  checkedAt(): number | undefined {
    return this.oldestAnswer;
  }

  private resolve(): Promise<string> {
    const { digest, tag = 'latest' } = this.image;
    return (this.resolved ??= this.dated(this.ownRepository.resolve(digest ?? tag)));
  }

  private open(name: string | undefined): CachedRepository {
    const location = name === undefined ? this.image : repositoryNamed(name);
    const repository = this.context.registries.open(location, this.context.lookup);
    this.searched.set(repository.client.name, repository);
    return repository;
  }

  private signaturesIn(repository: CachedRepository): Promise<Attachment[]> {
    return getOrCompute(this.lists, `signatures ${repository.client.name}`, async () => {
      const listing = { digest: await this.digest(), maxAgeMs: this.options.evidenceMaxAgeMs };
      return this.inPart(this.dated(listSignatures(repository, listing)));
    });
  }

  private attestationsIn(repository: CachedRepository): Promise<Attachment[]> {
    return getOrCompute(this.lists, `attestations ${repository.client.name}`, async () => {
      // Most signed images have no legacy attestation, and that must not cost a request every few minutes.
      const keepEmpty = (await this.signaturesIn(repository)).length > 0;
      const listing = { digest: await this.digest(), maxAgeMs: this.options.evidenceMaxAgeMs, keepEmpty };
      return this.dated(listLegacyAttestations(repository, listing));
    });
  }

  /** A bundle too large to be a signature is left out when a bundled signature is at hand: SBOMs run to megabytes. */
  private async fetchSparingly(repository: CachedRepository, attachments: readonly Attachment[]): Promise<Evidence[]> {
    const small = attachments.filter(({ content, layer }) => content !== 'bundle' || layer.size <= MAX_SIGNATURE_BYTES);
    const found = await this.fetch(repository, small);
    const suffices = found.some(({ form, role }) => form === 'bundle' && role === 'signature');
    return suffices ? found : this.fetch(repository, attachments);
  }

  private async fetch(repository: CachedRepository, attachments: readonly Attachment[]): Promise<Evidence[]> {
    if (attachments.reduce((total, { layer }) => total + layer.size, 0) > MAX_TOTAL_BYTES) {
      throw overLimit(repository.client.name, `more than ${MAX_TOTAL_BYTES / MEGABYTE} MB attached to one image`);
    }
    const pending = attachments.map((one) => getOrCompute(this.parsed, one, () => fetchSignatures(repository, one)));
    return (await this.inPart(gathered(pending))).map(({ evidence, content }) => {
      const record = { content, repository: repository.client.repository, verifications: new Map() };
      getOrCompute(this.records, evidence, () => record);
      return evidence;
    });
  }

  /** What a list holds despite a failure, which is noted. */
  private async inPart<T>(list: Promise<T[]>): Promise<T[]> {
    try {
      return await list;
    } catch (error) {
      if (!(error instanceof PartialList)) throw error;
      this.failure ??= new LookupError(error.reason, error.message);
      return [...(error as PartialList<T>).found];
    }
  }

  private recordOf(evidence: Evidence): EvidenceRecord {
    const record = this.records.get(evidence);
    if (!record) throw new Error('The evidence comes from another inspection.');
    return record;
  }

  private async dated<T>(answer: Promise<Answer<T>>): Promise<T> {
    const { value, at } = await answer;
    this.oldestAnswer = Math.min(at, this.oldestAnswer ?? at);
    return value;
  }
}

/** A bare `HOST:PORT` would otherwise read as an image on Docker Hub, with the port for its tag. */
function repositoryNamed(name: string): Repository {
  const parsed = parseImageReference(name);
  if (parsed && !parsed.tag && !parsed.digest) return parsed;
  throw new LookupError('unsupported', `"${name}" is not a repository. Write it as HOST/PATH.`);
}
