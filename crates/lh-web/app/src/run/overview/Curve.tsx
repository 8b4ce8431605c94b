import { scaleLinear } from "d3-scale";
import { curveStepAfter, line } from "d3-shape";

import type { Score, ScorePoint } from "../../api/generated";
import { useLocale } from "../../i18n";
import { useSize } from "../../lib/hooks";
import { Card } from "../../ui/Card";
import { Disclosure } from "../../ui/Disclosure";

const HEIGHT = 200;
const MARGIN = { top: 12, right: 16, bottom: 24, left: 56 };

/** The number that the run improves: a line through what was accepted, and a cross for what was not. */
export function Curve({ score }: { score: Score }) {
  const { t, say } = useLocale();
  const name = ({ round }: ScorePoint) => (round === 0 ? t.score.start : t.common.round(round));
  const fate = ({ is_best, kept }: ScorePoint) =>
    is_best ? t.score.best : kept ? t.score.accepted : t.score.notAccepted;
  return (
    <Card title={t.score.title}>
      <p>
        <b>{score.standing ? say(score.standing) : t.score.none}</b>
      </p>
      <p className="muted small">{say(score.objective)}</p>
      {score.points.length > 1 && <Chart score={score} />}
      {score.points.length > 0 && (
        <Disclosure summary={t.score.all}>
          <ul className="plain stack tight small">
            {score.points.map((point, index) => (
              <li key={index}>
                <b>{name(point)}</b> · {say(point.text)} · {fate(point)}
              </li>
            ))}
          </ul>
        </Disclosure>
      )}
    </Card>
  );
}

function Chart({ score: { points, target } }: { score: Score }) {
  const { t, say } = useLocale();
  const [frame, { width }] = useSize<HTMLDivElement>();
  const accepted = points.flatMap(({ round, score, kept }): [number, number][] =>
    kept && score !== null ? [[round, score]] : [],
  );
  if (accepted.length === 0) return <div ref={frame} />;

  // A rejected score far off the scale sits at its edge, so that it does not flatten the curve.
  const framed = [...accepted.map(([, score]) => score), ...(target === null ? [] : [target])];
  const [low, high] = [Math.min(...framed), Math.max(...framed)];
  const room = (high - low || Math.abs(high) || 1) / 10;
  const y = scaleLinear([low - room, high + room], [HEIGHT - MARGIN.bottom, MARGIN.top]).clamp(true);
  const last = Math.max(1, ...points.map(({ round }) => round));
  const right = Math.max(width - MARGIN.right, MARGIN.left);
  const x = scaleLinear([0, last], [MARGIN.left + 8, right]);
  const steps = line()
    .curve(curveStepAfter)
    .x(([round]) => x(round))
    .y(([, score]) => y(score));
  const label = y.tickFormat(4, Math.max(Math.abs(low), Math.abs(high)) >= 1e5 ? "~s" : undefined);

  return (
    <div ref={frame} className="stack tight">
      <svg className="chart curve" width="100%" height={HEIGHT} role="img" aria-label={t.score.chart}>
        {y.ticks(4).map((tick) => (
          <g key={tick} transform={`translate(0 ${y(tick)})`}>
            <line x1={MARGIN.left} x2={right} />
            <text x={MARGIN.left - 8} dy="0.32em" textAnchor="end">
              {label(tick)}
            </text>
          </g>
        ))}
        {x
          .ticks(8)
          .filter(Number.isInteger)
          .map((tick) => (
            <text key={tick} x={x(tick)} y={HEIGHT - 4} textAnchor="middle">
              {tick}
            </text>
          ))}
        {target !== null && (
          <g transform={`translate(0 ${y(target)})`}>
            <line className="target" x1={MARGIN.left} x2={right} />
            <text x={MARGIN.left + 8} y={-5}>
              {t.score.target}
            </text>
          </g>
        )}
        <path className="steps" d={steps([...accepted, [last, accepted.at(-1)?.[1] ?? 0]]) ?? undefined} />
        {points.map(({ round, score, kept, is_best, text }, index) => (
          <g key={index} transform={`translate(${x(round)} ${score === null ? MARGIN.top : y(score)})`}>
            <title>{say(text)}</title>
            {score === null ? (
              <text className="unknown" dy="0.32em" textAnchor="middle">
                ?
              </text>
            ) : kept ? (
              <circle r={is_best ? 6 : 3.5} />
            ) : (
              <path className="cross" d="M-4-4L4 4M-4 4L4-4" />
            )}
          </g>
        ))}
      </svg>
      <p className="muted small">{t.score.legend}</p>
    </div>
  );
}
