import { expect, test } from 'vitest';
import { envsubst, faultIn } from '../../../../server/src/deploy/flux/envsubst';

const VARIABLES: Record<string, string> = { a: 'one.two.three', up: 'LOUD' };
const lookUp = (name: string) => (name === 'secret' ? undefined : (VARIABLES[name] ?? ''));

test.each([
  ['${a} $a', 'one.two.three $a'],
  ['[${unset}]', '[]'],
  ['${unset:=x} ${unset:-y} ${a:=z}', 'x y one.two.three'],
  ['${unset:=${up}}', 'LOUD'],
  ['$${a} $$a $$$$ $$${up}', '${a} $a $$ $LOUD'],
  ['${unset:=$$} ${unset:=<${unset:=${up}}>}', '$$ <LOUD>'],
  ['[${1}] ${a: -2} ${a/#one/} ${up#*}', '[] one.two.three one.two.three OUD'],
  ['${#up} ${a:4} ${a:4:3}', '4 two.three two'],
  ['${a^} ${a^^} ${up,} ${up,,}', 'One.two.three ONE.TWO.THREE lOUD loud'],
  ['${a#*.} ${a##*.} ${a%.*} ${a%%.*}', 'two.three three one.two one'],
  ['${a/./-} ${a//./-} ${a/#one/1} ${a/%three/3}', 'one-two.three one-two-three 1.two.three one.two.3'],
  ['${secret} ${secret:=x}', '${secret} ${secret:=x}'],
])('%s', (text, expected) => {
  expect(envsubst(text, lookUp)).toBe(expected);
});

test.each(['${}', '${a.b}', '${a-x}', '${a/x}', '${a#}', '${a:=x', '${ a}'])('Flux fails on %s', (text) => {
  expect(faultIn(`$$  \${a} ${text}`)).toBe(9);
  expect(envsubst(text, lookUp)).toBe(text);
});
