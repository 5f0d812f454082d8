// The functions that Podmit can evaluate. The names are kept apart from the libraries, so that advice on a policy can
// be given without loading those. A test holds the two together.

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

export const JMESPATH_FUNCTIONS = words(`
  abs avg ceil contains ends_with floor join keys length map max max_by merge min min_by not_null reverse sort sort_by
  starts_with sum to_array to_number to_string type values

  add base64_decode base64_encode compare divide equal_fold items label_match lookup modulo multiply parse_json pattern_match
  regex_match regex_replace_all regex_replace_all_literal replace replace_all semver_compare split subtract time_add
  time_after time_before time_between time_diff time_now time_now_utc time_since time_utc to_boolean to_lower to_upper
  trim trim_prefix truncate
`);

export const CEL_FUNCTIONS = words(`
  all bind bool bytes contains double duration dyn endsWith exists exists_one filter getDate getDayOfMonth getDayOfWeek
  getDayOfYear getFullYear getHours getMilliseconds getMinutes getMonth getSeconds has hasValue indexOf int join
  lastIndexOf lowerAscii map matches none of or orValue size split startsWith string substring timestamp trim type uint
  upperAscii value

  Get containsDigest decode digest distinct extractPayload flatten get identifier image isImage now parseImageReference
  registry replace repository sum tag unmarshal verifyAttestationSignatures verifyImageSignatures
`);

const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`/gs;

/** The first function that a JMESPath expression calls and Podmit does not have. */
export function unknownJmespathFunction(expression: string): string | undefined {
  return namesCalled(expression.replace(QUOTED, "''")).find((name) => !JMESPATH_FUNCTIONS.has(name));
}

/** The names before opening parentheses, in code whose strings are already blanked. */
export function namesCalled(code: string): string[] {
  return [...code.matchAll(/\b([A-Za-z_]\w*)\s*\(/g)].map(([, name = '']) => name);
}
