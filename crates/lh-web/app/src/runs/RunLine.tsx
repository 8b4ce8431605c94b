import type { RunRow } from "../api/generated";
import { useLocale } from "../i18n";
import { shownStatus, statusLooks } from "../run/looks";
import { TallyMeter } from "../run/TallyMeter";
import { links } from "../shell/route";
import { Badge } from "../ui/Badge";

export function RunLine({ run, now }: { run: RunRow; now: number }) {
  const { t, f, say } = useLocale();
  const status = shownStatus(run);
  const folder = run.workspace.split(/[\\/]/).findLast(Boolean) ?? "";
  const trouble =
    (run.needs_you || status === "waiting" || status === "failed" || status === "unreadable") && run.why;
  return (
    <a className="run-line" href={links.run(run.id)}>
      <div>
        <Badge look={statusLooks[status]}>{t.status[status]}</Badge>
      </div>
      <div className="run-line-task">
        <p className="one-line">{run.task || run.id}</p>
        <p className="one-line muted small">
          {[
            run.updated_at > 0 && f.ago(run.updated_at, now),
            run.workspace_gone ? t.runs.gone(folder) : run.checkout ? t.runs.checkoutOf(folder) : folder,
            trouble ? say(trouble).replaceAll("`", "") : run.id,
          ]
            .filter(Boolean)
            .join(" · ")}
        </p>
      </div>
      {status !== "unreadable" && (
        <>
          <div className="run-line-progress">
            <p className="small numeric">{t.runs.verified(run.tally.verified, run.tally.total)}</p>
            <TallyMeter tally={run.tally} />
          </div>
          <div className="run-line-cost numeric">
            {run.usage.cost_usd === null ? (
              <p className="muted">{t.runs.costUnknown}</p>
            ) : (
              <p>{f.cost(run.usage)}</p>
            )}
            <p className="muted small">{t.runs.rounds(run.rounds_run)}</p>
          </div>
        </>
      )}
    </a>
  );
}
