import type { ReactNode } from "react";

import { useLocale } from "../../i18n";
import { useNow } from "../../lib/hooks";
import type { Tone } from "../../ui/tone";
import { useRun } from "../context";
import { TallyMeter } from "../TallyMeter";
import { tokensOf } from "../usage/measures";

/** What is verified, what is failing, what it cost and how far it has come. */
export function Figures() {
  return (
    <dl className="figures">
      <Verified />
      <Failing />
      <Cost />
      <Effort />
    </dl>
  );
}

interface Props {
  name: string;
  value: ReactNode;
  limit?: string | number | null;
  tone?: Tone;
  notes: (string | false)[];
  children?: ReactNode;
}

function Figure({ name, value, limit, tone, notes, children }: Props) {
  const { t } = useLocale();
  return (
    <div>
      <dt className="label">{name}</dt>
      <dd>
        <div className="figure">
          <span className="numeric">
            <b data-tone={tone} className={tone && "toned"}>
              {value}
            </b>
            {limit ? <span className="muted"> {t.figures.of(limit)}</span> : null}
          </span>
          {children}
        </div>
        <p className="muted small">{notes.filter(Boolean).join(" · ")}</p>
      </dd>
    </div>
  );
}

function Verified() {
  const { figures } = useLocale().t;
  const { tally } = useRun().run;
  const basis = tally.judged > 0 ? figures.judged(tally.judged) : tally.verified > 0 && figures.allChecked;
  return (
    <Figure
      name={figures.verified}
      value={tally.verified}
      limit={tally.total}
      notes={[tally.total === 0 ? figures.noContract : basis]}
    >
      {tally.total > 0 && <TallyMeter tally={tally} />}
    </Figure>
  );
}

function Failing() {
  const { figures } = useLocale().t;
  const { tally, checks, open_issues: issues } = useRun().run;
  const failed = checks.filter((check) => check.status === "fail");
  const red = failed.filter((check) => !check.as_before).length;
  const failing = tally.failed + tally.regressed + red;
  const notes = [
    tally.failed > 0 && figures.unmet(tally.failed),
    tally.regressed > 0 && figures.regressed(tally.regressed),
    red > 0 && figures.redChecks(red),
    issues > 0 && figures.openIssues(issues),
    failed.length > red && figures.redBefore(failed.length - red),
    failed.length + failing + issues === 0 && figures.nothingFailing,
  ];
  return (
    <Figure name={figures.failing} value={failing} tone={failing > 0 ? "bad" : undefined} notes={notes} />
  );
}

function Cost() {
  const { t, f } = useLocale();
  const { usage, budget, status } = useRun().run;
  const partial = status === "crashed" ? t.figures.cutOff : t.figures.somePrice;
  const tokens = tokensOf(usage);
  const tokenLimit = budget.max_tokens === null ? "" : ` ${t.figures.of(f.count(budget.max_tokens))}`;
  const notes = [
    usage.cost_usd === null ? t.figures.noPrice : usage.cost_partial && partial,
    tokens > 0 && t.common.tokens(f.count(tokens) + tokenLimit),
  ];
  return (
    <Figure
      name={t.figures.cost}
      value={f.cost(usage)}
      tone={usage.cost_usd === null ? "idle" : undefined}
      limit={budget.max_cost_usd && f.money(budget.max_cost_usd)}
      notes={notes}
    />
  );
}

function Effort() {
  const { t, f } = useLocale();
  const { run, working } = useRun();
  const now = useNow(1000);
  // Time spent waiting for a person is not counted.
  const elapsed = run.elapsed + (working && !run.gate ? Math.max(0, now - run.updated_at) : 0);
  const timeLimit = run.budget.max_time === null ? "" : ` ${t.figures.of(f.duration(run.budget.max_time))}`;
  return (
    <Figure
      name={t.figures.rounds}
      value={run.rounds_run}
      limit={run.max_rounds}
      notes={[t.figures.elapsed(f.duration(elapsed) + timeLimit)]}
    />
  );
}
