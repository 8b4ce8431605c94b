import type { GridRow } from "../../api/generated";
import { useLocale } from "../../i18n";
import { shownStanding, standingLooks, type ShownStanding } from "../looks";

export interface Picked {
  title: string;
  requirement: string;
  evidence: number[];
}

/** How a requirement stood at the end of a round, or null if it did not exist yet. */
function markAt({ transitions, is_check: isCheck }: GridRow, round: number) {
  const latest = transitions.findLast((transition) => transition.round <= round);
  if (!latest) return null;
  const changes = transitions.filter((transition) => transition.round === round);
  // A regression that was mended within its round would otherwise leave no trace.
  const isMended = latest.status === "verified" || (isCheck && latest.status === "open");
  const dipped = isMended && changes.some(({ status }) => status === "regressed");
  return { standing: shownStanding(latest.status, latest.basis), changes, dipped };
}

/** A requirement at the end of a round. A change stands out, and opens its evidence. */
export function GridCell({
  row,
  round,
  onPick,
}: {
  row: GridRow;
  round: number;
  onPick: (picked: Picked) => void;
}) {
  const { t } = useLocale();
  const mark = markAt(row, round);
  if (!mark) return null;
  const { standing, changes, dipped } = mark;
  const words = row.is_check
    ? { ...t.standing, verified: t.verdict.pass, open: t.verdict.asBefore }
    : t.standing;
  const title = t.grid.cell(row.id, round, dipped ? t.grid.dipped : words[standing]);
  const square = <Square standing={standing} changed={changes.length > 0} dipped={dipped} />;
  const evidence = [...new Set(changes.flatMap((change) => change.evidence ?? []))];
  return evidence.length > 0 ? (
    <button
      type="button"
      aria-label={title}
      title={title}
      onClick={() => onPick({ title, requirement: row.text, evidence })}
    >
      {square}
    </button>
  ) : (
    <span role="img" aria-label={title} title={title}>
      {square}
    </span>
  );
}

function Square({
  standing,
  changed,
  dipped = false,
}: {
  standing: ShownStanding;
  changed: boolean;
  dipped?: boolean;
}) {
  const { tone, icon: Icon, hollow } = standingLooks[dipped ? "regressed" : standing];
  const marked = changed && standing !== "open";
  const classes = ["square", marked && "changed", hollow && "hollow", dipped && "dipped"].filter(Boolean);
  return (
    <span className={classes.join(" ")} data-tone={tone}>
      {marked && <Icon aria-hidden />}
    </span>
  );
}

/** Explains only the marks that occur. */
export function GridLegend({ rows }: { rows: GridRow[] }) {
  const { t } = useLocale();
  const marks = rows.flatMap((row) => row.transitions.map(({ round }) => markAt(row, round)));
  const hasOldFailure = rows.some(
    (row) => row.is_check && row.transitions.some(({ status }) => status === "open"),
  );
  const standings = Object.keys(standingLooks) as ShownStanding[];
  return (
    <ul className="plain legend">
      {standings
        .filter((standing) => marks.some((mark) => mark?.standing === standing))
        .map((standing) => (
          <li key={standing}>
            <Square standing={standing} changed />
            {t.standing[standing]}
            {standing === "open" && hasOldFailure && ` / ${t.verdict.asBefore}`}
          </li>
        ))}
      {marks.some((mark) => mark?.dipped) && (
        <li>
          <Square standing="verified" changed dipped />
          {t.grid.dipped}
        </li>
      )}
    </ul>
  );
}
