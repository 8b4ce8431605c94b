import { History, Monitor, TriangleAlert } from "lucide-react";
import { useState } from "react";

import type { RoundRow, Step } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Facts } from "../../ui/Facts";
import { Markdown } from "../../ui/Markdown";
import { Notice } from "../../ui/Notice";
import { Prose } from "../../ui/Prose";
import { useRun } from "../context";
import { RollbackDialog } from "../controls/RollbackDialog";
import { outcomeLooks, shownOutcome } from "../looks";

const bullets = (lines: string[]) =>
  lines.length > 0 && (
    <ul className={lines.length > 1 ? "bullets" : "plain"}>
      {lines.map((line, index) => (
        <li key={index}>
          <Prose text={line} />
        </li>
      ))}
    </ul>
  );

/** What a round set out to do, and how it ended. */
export function RoundPlan({ row, step }: { row: RoundRow; step: Step }) {
  const { t, f, say } = useLocale();
  const { run, working, canResume } = useRun();
  const [rollingBack, setRollingBack] = useState(false);
  const outcome = shownOutcome(row, working);
  const measures = [
    f.date(row.started_at),
    row.ended_at !== null && f.duration(row.ended_at - row.started_at),
    row.usage.cost_usd === null ? t.runs.costUnknown : f.cost(row.usage),
    row.repairs > 0 && t.rounds.repairs(row.repairs),
  ];
  return (
    <section className="card padded stack" aria-label={t.common.round(row.index)}>
      <div>
        <div className="row">
          <h2>{t.common.round(row.index)}</h2>
          <Badge look={outcomeLooks[outcome]}>{t.outcome[outcome]}</Badge>
          {step.desktop && <Badge look={{ tone: "idle", icon: Monitor }}>{t.rounds.desktop}</Badge>}
          {step.irreversible && (
            <Badge look={{ tone: "warn", icon: TriangleAlert }}>{t.rounds.irreversible}</Badge>
          )}
          <span className="grow" />
          {canResume && run.can_roll_back && row.outcome !== null && (
            <Button kind="quiet" icon={History} onClick={() => setRollingBack(true)}>
              {t.controls.rollBackHere}
            </Button>
          )}
        </div>
        <p className="muted small">{measures.filter(Boolean).join(" · ")}</p>
      </div>
      <Markdown text={step.goal} />
      {outcome === "undone" && row.outcome && (
        <Notice tone="idle">{t.rounds.undone(t.outcome[row.outcome])}</Notice>
      )}
      {say(row.reason) && row.outcome !== "accepted" && (
        <Notice tone={outcome === "rolled_back" ? "bad" : "warn"}>
          <b>{t.rounds.why}</b> <Prose text={say(row.reason)} />
        </Notice>
      )}
      <Facts
        facts={[
          [t.rounds.requirements, t.common.list(row.requirements)],
          [t.standing.regressed, t.common.list(row.regressed)],
          [t.rounds.acceptance, bullets(step.acceptance)],
          [t.rounds.boundaries, bullets(step.boundaries)],
        ]}
      />
      {rollingBack && <RollbackDialog round={row.index} onClose={() => setRollingBack(false)} />}
    </section>
  );
}
