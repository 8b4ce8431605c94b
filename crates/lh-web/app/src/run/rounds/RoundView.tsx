import type { RoundDetail } from "../../api/generated";
import { useGet } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Fetched } from "../../ui/Failure";
import { useRun } from "../context";
import { Changes } from "../diff/Changes";
import { RoundPlan } from "./RoundPlan";
import { Screenshots } from "./Screenshots";
import { Timeline } from "./Timeline";

export function RoundView({ index }: { index: number }) {
  const { t } = useLocale();
  const { run, path } = useRun();
  const detail = useGet<RoundDetail>(path(`rounds/${index}`));
  const since = index > 1 ? t.rounds.since : t.rounds.before;
  return (
    <Fetched from={detail} rows={5}>
      {({ row, step, moments, screenshots }) => (
        <div className="stack">
          {row && step && <RoundPlan row={row} step={step} />}
          <Card title={row ? t.rounds.timeline : since}>
            {moments.length > 0 ? (
              <Timeline moments={moments} />
            ) : (
              <p className="muted">{t.rounds.nothingYet}</p>
            )}
          </Card>
          {screenshots.length > 0 && <Screenshots round={index} screenshots={screenshots} />}
          {row && (row.outcome !== null || row.files_changed > 0 || !run.live) && (
            <Changes title={t.diff.title} path={path(`rounds/${index}/diff`)} />
          )}
        </div>
      )}
    </Fetched>
  );
}
