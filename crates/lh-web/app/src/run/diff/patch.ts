import { diffWordsWithSpace, parsePatch, type StructuredPatchHunk } from "diff";

interface Span {
  text: string;
  changed: boolean;
}

interface DiffLine {
  kind: "hunk" | "context" | "added" | "removed";
  before?: number;
  after?: number;
  spans: Span[];
}

const whole = (text: string): Span[] => [{ text, changed: false }];

/** What lines end in now, if that is all that differs. */
export function newEndings(patch: string): "LF" | "CRLF" | null {
  const rows = patch.split("\n");
  const side = (sign: string) => rows.filter((row) => row.startsWith(sign)).map((row) => row.slice(1));
  const [before, after] = [side("-"), side("+")];
  const gainsReturn = (bare: string[], others: string[]) =>
    bare.length > 0 && bare.length === others.length && bare.every((row, at) => `${row}\r` === others[at]);
  if (gainsReturn(before, after)) return "CRLF";
  return gainsReturn(after, before) ? "LF" : null;
}

/** Gives a sign to a byte order mark and a carriage return, unless every line ends in one. */
export function withInvisibles(patch: string): string {
  const hasBareEnding = /(^|\n)[-+ ][^\n]*(?<!\r)\n(?!\\)/.test(patch);
  const text = hasBareEnding ? patch : patch.replaceAll("\r\n", "\n");
  return text.replaceAll("\r", "‹CR›").replaceAll("\uFEFF", "‹BOM›");
}

/** The lines of one file's patch, numbered. Null if it does not parse, as when it was cut short. */
export function linesOf(patch: string): DiffLine[] | null {
  try {
    return parsePatch(patch).flatMap((file) => file.hunks.flatMap(linesOfHunk));
  } catch {
    return null;
  }
}

function linesOfHunk(hunk: StructuredPatchHunk): DiffLine[] {
  let { oldStart: before, newStart: after } = hunk;
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  const header = `@@ -${range(before, hunk.oldLines)} +${range(after, hunk.newLines)} @@`;
  const lines = hunk.lines.map((line): DiffLine => {
    const spans = whole(line.slice(1));
    if (line.startsWith("+")) return { kind: "added", after: after++, spans };
    if (line.startsWith("-")) return { kind: "removed", before: before++, spans };
    if (line.startsWith("\\")) return { kind: "hunk", spans };
    return { kind: "context", before: before++, after: after++, spans };
  });
  markChangedWords(lines);
  return [{ kind: "hunk", spans: whole(header) }, ...lines];
}

/** Where some lines are replaced by as many others, marks the words that differ in each pair. */
function markChangedWords(lines: DiffLine[]): void {
  const endOfRun = (start: number, kind: DiffLine["kind"]) => {
    let end = start;
    while (lines[end]?.kind === kind) end++;
    return end;
  };
  for (let start = 0; start < lines.length;) {
    const middle = endOfRun(start, "removed");
    const end = endOfRun(middle, "added");
    if (middle - start === end - middle) {
      lines.slice(start, middle).forEach((removed, index) => markPair(removed, lines[middle + index]));
    }
    start = Math.max(end, start + 1);
  }
}

function markPair(removed: DiffLine, added: DiffLine | undefined): void {
  const [old, now] = [removed.spans[0]?.text, added?.spans[0]?.text];
  if (!added || !old || !now || old.length + now.length > 1000) return;
  // Lines that differ in many places read better unmarked.
  const changes = diffWordsWithSpace(old, now, { maxEditLength: 12 });
  if (!changes) return;
  removed.spans = changes
    .filter((part) => !part.added)
    .map((part) => ({ text: part.value, changed: part.removed }));
  added.spans = changes
    .filter((part) => !part.removed)
    .map((part) => ({ text: part.value, changed: part.added }));
}
