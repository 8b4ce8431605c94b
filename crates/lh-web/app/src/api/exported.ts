import type { Evidence, Text } from "./generated";

const embedded = document.getElementById("lh-export")?.textContent;

/** In a page written by `lh-harness export`: the answers to GET paths, in place of a server. */
export const exported = embedded ? (JSON.parse(embedded) as Record<string, unknown>) : null;

/** What the export had no room for. */
export const leftOut = (exported?.left_out ?? null) as Text | null;

/** An answer of the export. Evidence whose output is that of another holds only the other's path. */
export function exportedAnswer(path: string): unknown {
  const answer = exported?.[path] as { output_of?: string } | undefined;
  if (answer?.output_of === undefined) return answer;
  return { ...answer, output: (exported?.[answer.output_of] as Evidence).output };
}
