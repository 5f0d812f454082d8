// The token exchange of the distribution specification.
import * as v from 'valibot';
import type { Login } from './credential-helper';
import { badResponse } from './faults';
import { parseJson } from './json';
import type { Lookup } from './lookup';
import { parseUrl, type Network, type Request } from './network';
import type { Repository } from './repository';

/** What a registry asked for when it answered 401. */
export interface AuthRequirement {
  readonly repository: Repository;
  readonly challenge: Challenge;
  readonly from: URL;
}

const MAX_TOKEN_BYTES = 1 << 20;
const REFUSALS = new Set([400, 401, 403, 404]);
const token = v.nullish(v.pipe(v.string(), v.regex(/^[ -~]*$/)));
const Answer = v.object({ token, access_token: token });

/** The `Authorization` header that answers a challenge, or nothing if this login, or the lack of one, is refused. */
export async function authorize(
  network: Network,
  requirement: AuthRequirement,
  login: Login | undefined,
  lookup: Lookup,
): Promise<string | undefined> {
  if (login?.type === 'registry-token') return `Bearer ${login.secret}`;
  if (requirement.challenge.scheme === 'basic') return basic(login);

  const response = await network.send(tokenRequest(requirement, login), lookup);
  if (REFUSALS.has(response.status)) return undefined;
  if (response.status !== 200) throw network.giveUp(response, lookup);
  const answer = parseJson(Answer, response.body);
  const granted = answer?.token || answer?.access_token;
  if (!granted) throw badResponse(response.url.host, 'gave no token');
  return `Bearer ${granted}`;
}

function tokenRequest(
  { repository, challenge: { parameters }, from }: AuthRequirement,
  login: Login | undefined,
): Request {
  const url = parseUrl(parameters.get('realm'), from);
  // A mirror may know the repository by another name, but nothing here needs more than `pull`.
  const asked = parameters.get('scope') ?? '';
  const scope = /^repository:\S+:pull$/.test(asked) ? asked : `repository:${repository.repository}:pull`;
  const service = parameters.get('service');
  const fields = { scope, ...(service && { service }) };
  const request = { url, referrer: from, maxBytes: MAX_TOKEN_BYTES };

  if (login?.type === 'identity-token') {
    const form = { ...fields, grant_type: 'refresh_token', client_id: 'podmit', refresh_token: login.secret };
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    return { ...request, method: 'POST', headers, body: new URLSearchParams(form).toString() };
  }
  for (const [name, value] of Object.entries(fields)) url.searchParams.set(name, value);
  return { ...request, authorization: basic(login) };
}

function basic(login: Login | undefined): string | undefined {
  return login?.type === 'password' ? `Basic ${Buffer.from(login.secret).toString('base64')}` : undefined;
}

export interface Challenge {
  /** In lower case, as are the names of the parameters. */
  readonly scheme: string;
  readonly parameters: ReadonlyMap<string, string>;
}

/** A scheme, or `name=value`. Registries leave URLs and scopes unquoted, so a bare value runs to a comma or space. */
const ITEM = /([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"?|([^\s,]*)))?/gs;

/** Reads a `WWW-Authenticate` header (RFC 9110, section 11.6.1), which may hold several challenges. */
export function parseChallenges(header: string): Challenge[] {
  const challenges: { scheme: string; parameters: Map<string, string> }[] = [];
  for (const [, name = '', quoted, bare] of header.matchAll(ITEM)) {
    const value = quoted?.replace(/\\(.)/gs, '$1') ?? bare;
    if (value === undefined) challenges.push({ scheme: name.toLowerCase(), parameters: new Map() });
    else challenges.at(-1)?.parameters.set(name.toLowerCase(), value);
  }
  return challenges;
}
