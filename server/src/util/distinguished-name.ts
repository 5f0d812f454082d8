/** The attributes of a name such as `C=US, ST=WA, O=Acme\, Inc.`. `S` is another spelling of `ST`. */
export function attributesOf(name: string): Map<string, string> {
  const pairs = name.split(/(?<!\\),/).map((part) => {
    const [key = '', ...value] = part.split('=');
    return [key.trim().replace(/^S$/, 'ST'), value.join('=').trim().replace(/\\(.)/g, '$1')] as const;
  });
  return new Map(pairs);
}
