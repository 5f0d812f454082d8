import { LRUCache } from 'lru-cache';
import type { Credentials } from './credentials';
import { LookupError } from './errors';
import { InFlight } from './in-flight';
import type { Lookup } from './lookup';
import type { GuestToken, Network, Request, Response } from './network';
import { nameOf, registryName, urlOf, type Repository } from './repository';
import { authorize, parseChallenges, type AuthRequirement } from './token';

export interface ApiRequest extends Pick<Request, 'method' | 'headers' | 'maxBytes'> {
  /** As `urlOf` takes it. */
  readonly path: string;
  /** The statuses besides 200 that the caller has a use for. Any other is an error, as is a challenge left unmet. */
  readonly expected: readonly number[];
}

type LoginIdentity = 'anonymous' | 'login';

interface Grant {
  readonly identity: LoginIdentity;
  readonly authorization: string;
  readonly requirement: AuthRequirement;
}

/** A grant, or else what to tell the user about the lack of one. */
type Attempt = { readonly grant?: Grant; readonly problem?: string };

const MAX_GRANTS = 1024;
const LOGIN_REFUSED = 'it did not accept the stored login';

/** The statuses that each identity may cure. A login also lifts the limits on anonymous pulls. */
const CURES: Record<LoginIdentity, readonly number[]> = { anonymous: [401], login: [401, 403, 429] };

/** Sends requests to registries and answers their challenges: anonymously first, so that no keychain prompts in vain. */
export class RegistrySession {
  /** Tokens are used until they are refused, which is surer than their stated lifetime. */
  private readonly grants = new LRUCache<string, Grant>({ max: MAX_GRANTS });
  private readonly attempts = new InFlight<Attempt>();
  private readonly guestTokens = new LRUCache<string, GuestToken>({ max: MAX_GRANTS });
  private readonly guestAttempts = new InFlight<boolean>();

  constructor(
    private readonly network: Network,
    private readonly credentials: Credentials,
  ) {}

  async send(repository: Repository, { path, expected, ...request }: ApiRequest, lookup: Lookup): Promise<Response> {
    const url = urlOf(repository, path);
    const name = nameOf(repository);
    const send = (grant?: Grant): Promise<Response> => {
      const tokens = { authorization: grant?.authorization, guestToken: this.guestTokens.get(name) };
      return this.network.sendWithFallback({ ...request, ...tokens, url }, lookup);
    };

    const isUsable = ({ status, headers }: Response): boolean =>
      status === 200 || (expected.includes(status) && !(status === 401 && 'www-authenticate' in headers));

    let grant = this.grants.get(name);
    let response = await send(grant);
    let problem: string | undefined;
    for (const identity of grant?.identity === 'login' ? (['login'] as const) : (['anonymous', 'login'] as const)) {
      // The target of a redirect has no say in where this registry's login goes.
      if (response.foreign) break;
      if (isUsable(response) || !CURES[identity].includes(response.status)) continue;
      const requirement = requirementOf(response, repository) ?? grant?.requirement;
      if (!requirement) break;
      const attempt = await this.replace(grant, identity, requirement, lookup);
      problem = attempt.problem;
      if (!attempt.grant) continue;
      grant = attempt.grant;
      response = await send(grant);
    }

    const guestDemand = response.foreign && response.status === 401 && requirementOf(response, repository);
    if (guestDemand && (await this.enterAsGuest(guestDemand, lookup))) response = await send(grant);

    if (isUsable(response)) return response;
    if (response.status !== 401 && response.status !== 403) throw this.network.giveUp(response, lookup);
    throw denied(repository, response, problem ?? (grant?.identity === 'login' ? LOGIN_REFUSED : undefined));
  }

  /** Uses the login that is stored for the repository from now on. False if there is none, or it is refused. */
  async signIn(repository: Repository, lookup: Lookup): Promise<boolean> {
    const grant = this.grants.get(nameOf(repository));
    // Another image may have signed in since this one's request was sent.
    if (grant?.identity === 'login') return true;
    if (!(await this.credentials.find(repository, lookup)).login) return false;
    const requirement = grant?.requirement ?? (await this.challengeOf(repository, lookup));
    return requirement !== undefined && (await this.replace(grant, 'login', requirement, lookup)).grant !== undefined;
  }

  /** For a registry that has let anonymous requests through. Its root says how it takes a login. */
  private async challengeOf(repository: Repository, lookup: Lookup): Promise<AuthRequirement | undefined> {
    const response = await this.network.sendWithFallback({ url: urlOf(repository, '/v2/'), maxBytes: 0 }, lookup);
    return response.foreign ? undefined : requirementOf(response, repository);
  }

  /** A vanity name redirects every request to the real registry, which wants a token even for a public image. */
  private enterAsGuest(requirement: AuthRequirement, lookup: Lookup): Promise<boolean> {
    const name = nameOf(requirement.repository);
    return this.guestAttempts.share(name, lookup, async () => {
      const authorization = await authorize(this.network, requirement, undefined, lookup);
      if (authorization) this.guestTokens.set(name, { origin: requirement.from.origin, authorization });
      return authorization !== undefined;
    });
  }

  private async replace(
    refused: Grant | undefined,
    identity: LoginIdentity,
    requirement: AuthRequirement,
    lookup: Lookup,
  ): Promise<Attempt> {
    const name = nameOf(requirement.repository);
    const current = this.grants.get(name);
    if (current !== refused && (current?.identity === identity || current?.identity === 'login'))
      return { grant: current };

    return this.attempts.share(`${identity} ${name}`, lookup, async () => {
      const { login, problem } =
        identity === 'login' ? await this.credentials.find(requirement.repository, lookup) : {};
      const authorization =
        identity === 'login' && !login ? undefined : await authorize(this.network, requirement, login, lookup);
      if (!authorization) {
        // Without this, a repository that has become public would never be tried anonymously again.
        if (this.grants.get(name) === refused && refused?.identity === 'login') this.grants.delete(name);
        return { problem: login ? LOGIN_REFUSED : problem };
      }
      const grant = { identity, authorization, requirement };
      this.grants.set(name, grant);
      return { grant };
    });
  }
}

function requirementOf(response: Response, repository: Repository): AuthRequirement | undefined {
  const offered = parseChallenges(response.headers['www-authenticate'] ?? '');
  const challenge =
    offered.find(({ scheme }) => scheme === 'bearer') ?? offered.find(({ scheme }) => scheme === 'basic');
  return challenge && { repository, challenge, from: response.url };
}

function denied(repository: Repository, { url, status, foreign }: Response, problem?: string): LookupError {
  const refusal = `${url.host} denied access to ${repository.repository} (HTTP ${status})`;
  if (foreign) {
    const advice = `${repository.registry} redirected there, and logins do not follow redirects. Name the image by its real registry`;
    return new LookupError('denied', `${refusal}: ${advice}.`);
  }
  // Registries give the same answer for a repository that does not exist.
  const advice = `Check the name, or run docker login ${registryName(repository.registry)}`;
  return new LookupError('denied', `${refusal}${problem ? `: ${problem}` : ''}. ${advice}.`);
}
