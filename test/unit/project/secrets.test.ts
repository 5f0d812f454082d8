import { expect, test } from 'vitest';
import { secretsOf } from '../../../server/src/project/secrets';
import { mask } from '../../../server/src/util/mask';

const masked = (content: string, shown: string, publicText = '') =>
  mask(shown, secretsOf([content], shown, publicText));

test.each([
  ['a value', 'db: { password: "p@$$ w!" }', 'got p@$$ w! for db.password', 'got *** for db.password'],
  ['a host', 'Hunter2.acme:5000/team', 'hunter2.acme did not answer', '*** did not answer'],
  ['base64', 'hunter2', 'KEY is aHVudGVyMg==', 'KEY is ***'],
  ['a cutting', 'correcthorsebattery', 'cannot unmarshal `correcth...`', 'cannot unmarshal `***...`'],
  ['a file that does not parse', 'key: *hunter2', "unknown anchor 'hunter2'", "unknown anchor '***'"],
])('masks %s', (_, content, shown, expected) => expect(masked(content, shown)).toBe(expected));

test.each(['true', '1000', 'v1.34', 'ALL', 'RuntimeDefault', 'default', 'restricted', 'shopfront'])(
  'a Secret that holds %s garbles nothing',
  (value) => {
    const message = `Set it to ${value}, in Deployment shopfront.`;
    expect(masked(value, message, 'name: shopfront')).toBe(message);
    expect(masked(`key: ${value}`, message, 'name: shopfront')).toBe(message);
  },
);
