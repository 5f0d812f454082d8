// YAML that a policy holds as a text, read within the bounds of an evaluation.
import { readDocument } from '../yaml/document';
import { allocateItems, spend } from './bounded';

const STEPS_PER_YAML_CHARACTER = 10;

export function parseYaml(yaml: string): ReturnType<typeof readDocument> {
  spend(yaml.length * STEPS_PER_YAML_CHARACTER);
  allocateItems(yaml.length);
  return readDocument(yaml);
}
