import type { RoundRow } from "../../api/generated";
import { useLocale } from "../../i18n";
import { links } from "../../shell/route";
import { LookIcon } from "../../ui/Badge";
import { Prose } from "../../ui/Prose";
import { useRun } from "../context";
import { outcomeLooks, shownOutcome } from "../looks";

export function RoundLink({ round, current = false }: { round: RoundRow; current?: boolean }) {
  const { t, f } = useLocale();
  const { run, working } = useRun();
  const outcome = shownOutcome(round, working);
  const score = run.score?.points.findLast((point) => point.round === round.index)?.score;
  return (
    <a className="round-link" href={links.round(run.id, round.index)} aria-current={current}>
      <LookIcon look={outcomeLooks[outcome]} />
      <span className="grow">
        <span className="one-line">
          <b>{t.common.round(round.index)}</b> <span className="muted small">{t.outcome[outcome]}</span>
          {score !== undefined && (
            <span className="muted small numeric">
              {" "}
              · {score === null ? t.score.unknown : f.score(score)}
            </span>
          )}
          {round.regressed.length > 0 && <span className="muted small"> · {t.standing.regressed}</span>}
        </span>
        <span className="one-line muted small">
          <Prose text={round.goal} />
        </span>
      </span>
    </a>
  );
}
