import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Prose } from "../../ui/Prose";
import { useRun } from "../context";

/** What a run at work goes on with in place of answers. Once it has ended, the review list has them. */
export function Assumptions() {
  const words = useLocale().t.assumptions;
  const { run, canSteer } = useRun();
  if (!run.live || run.assumptions.length === 0) return null;
  return (
    <Card title={words.title}>
      <ul className="plain stack tight">
        {run.assumptions.map(({ question, text }) => (
          <li key={question} className="said">
            <p className="verbatim muted small">
              <Prose text={question} />
            </p>
            <p className="verbatim">
              <Prose text={text} />
            </p>
          </li>
        ))}
      </ul>
      {canSteer && !run.gate && <p className="muted small">{words.note}</p>}
    </Card>
  );
}
