import { ChartArea } from "lucide-react";
import { useState } from "react";

import type { Point, Series } from "../../api/generated";
import { useGet } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Fetched } from "../../ui/Failure";
import { Placeholder } from "../../ui/Placeholder";
import { Segments } from "../../ui/Segments";
import { useRun } from "../context";
import { shares } from "../looks";
import { costOf, groupOf, roleGroups, tokensOf } from "./measures";
import { RoleTable } from "./RoleTable";
import { StackedChart } from "./StackedChart";

export function Charts() {
  const { t } = useLocale();
  const series = useGet<Series>(useRun().path("series"));
  return (
    <>
      <Fetched from={series} rows={4}>
        {({ points }) =>
          points.some((point) => point.round > 0) ? (
            <div className="halves">
              <Progress points={points} />
              <Spending points={points} />
            </div>
          ) : (
            <Placeholder icon={ChartArea} title={t.charts.none} text={t.charts.noneText} />
          )
        }
      </Fetched>
      <RoleTable />
    </>
  );
}

function Progress({ points }: { points: Point[] }) {
  const { t } = useLocale();
  const layer = (standing: keyof ReturnType<typeof shares>, colour: string) => ({
    name: t.standing[standing],
    colour,
    values: points.map(({ tally }) => shares(tally)[standing]),
  });
  const layers = [
    layer("verified", "var(--good-fill)"),
    layer("judged", "var(--judged)"),
    layer("regressed", "var(--warn-fill)"),
    layer("failed", "var(--bad-fill)"),
    layer("open", "var(--line)"),
  ];
  return (
    <Card title={t.charts.progress}>
      <StackedChart
        whole
        label={t.charts.progress}
        rounds={points.map((point) => point.round)}
        layers={layers}
        format={String}
      />
    </Card>
  );
}

function Spending({ points }: { points: Point[] }) {
  const { t, f, say } = useLocale();
  const { usage, roles } = useRun().run;
  const [chosen, setChosen] = useState<"cost" | "tokens">("cost");
  const [priced, counted] = [usage.cost_usd !== null, tokensOf(usage) > 0];
  const measure = priced && counted ? chosen : priced ? "cost" : "tokens";
  const layers = roleGroups(roles).map(({ group, name, colour }) => ({
    name: say(name),
    colour,
    values: points.map((point) => {
      const used = point.usage.filter(({ role }) => groupOf(role) === group).map((row) => row.usage);
      return measure === "cost" ? costOf(used) : used.reduce((sum, each) => sum + tokensOf(each), 0);
    }),
  }));
  const options = (["cost", "tokens"] as const).map((value) => ({ value, label: t.charts[value] }));
  const aside =
    priced && counted ? (
      <Segments label={t.charts.measure} options={options} value={measure} onChange={setChosen} />
    ) : (
      counted && <span className="label">{t.charts.tokens}</span>
    );
  return (
    <Card title={t.charts.spending} aside={aside}>
      {priced || counted ? (
        <StackedChart
          whole={measure === "tokens"}
          label={t.charts.spending}
          rounds={points.map((point) => point.round)}
          layers={layers}
          format={measure === "cost" ? f.money : f.count}
        />
      ) : (
        <p className="muted">{t.charts.noUsage}</p>
      )}
      {measure === "cost" && usage.cost_partial && <p className="muted small">{t.charts.partial}</p>}
    </Card>
  );
}
