import * as v from 'valibot';
import { FETCH_MODES, SECTION, VERIFY_MODES } from '../../../shared/settings';
import { LEVELS, VERSION_PATTERN } from '../kubernetes/standard';

const HOSTS = v.optional(v.array(v.string()), []);
const POD_SECURITY = v.object({
  level: v.optional(v.picklist(LEVELS), 'restricted'),
  version: v.optional(v.pipe(v.string(), v.regex(VERSION_PATTERN, 'Expected latest, or such as v1.34')), 'latest'),
});
const IMAGES = v.object({
  verify: v.optional(v.picklist(VERIFY_MODES), 'ask'),
  allowedHosts: HOSTS,
  insecureRegistries: HOSTS,
});

const CHARTS = v.object({ fetch: v.optional(v.picklist(FETCH_MODES), 'ask') });

export interface EditorSettings {
  readonly podSecurity: v.InferOutput<typeof POD_SECURITY>;
  readonly images: v.InferOutput<typeof IMAGES>;
  readonly charts: v.InferOutput<typeof CHARTS>;
  /** The settings that say which hosts may be contacted could not be read. */
  readonly hostsUnknown: boolean;
}

/** Later layers win. Each is the `podmit` section, or an object that holds it. */
export function readSettings(...layers: readonly unknown[]): { settings: EditorSettings; problems: string[] } {
  const problems: string[] = [];
  const read = <T>(group: string, schema: v.GenericSchema<unknown, T>, otherwise: object, outcome: string): T => {
    const given = layers.flatMap((layer) => Object.entries(field(field(layer, SECTION) ?? layer, group) ?? {}));
    const { success, output, issues } = v.safeParse(schema, Object.fromEntries(given));
    if (success) return output;
    const [issue] = issues;
    problems.push(
      `The setting ${SECTION}.${group}.${v.getDotPath(issue)} is invalid, so ${outcome}. ${issue.message}.`,
    );
    return v.parse(schema, otherwise);
  };
  const podSecurity = read('podSecurity', POD_SECURITY, {}, 'the default level applies');
  const charts = read('charts', CHARTS, { fetch: 'manual' }, 'charts are fetched only on request');
  const problemsBefore = problems.length;
  // A mistyped list of allowed hosts must not allow them all.
  const images = read('images', IMAGES, { verify: 'off' }, 'no image is verified and no chart is fetched');
  return { settings: { podSecurity, charts, images, hostsUnknown: problems.length > problemsBefore }, problems };
}

function field(object: unknown, key: string): object | undefined {
  const value: unknown = object && typeof object === 'object' ? Reflect.get(object, key) : undefined;
  return value && typeof value === 'object' ? value : undefined;
}
