import { stringify } from 'yaml';
import type { Data } from './node';

/** As Kubernetes' Go library prints it: keys in order, lists not indented, and a string in quotes only where it must be. */
export function stringifyAsGo(data: Data): string {
  return stringify(data, {
    version: '1.1',
    sortMapEntries: true,
    indentSeq: false,
    lineWidth: 0,
    blockQuote: 'literal',
    // Double quotes would put backslashes into the text.
    singleQuote: true,
    aliasDuplicateObjects: false,
  });
}
