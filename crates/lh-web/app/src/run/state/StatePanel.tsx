import { useLocale } from "../../i18n";
import { useNow } from "../../lib/hooks";
import { LookIcon } from "../../ui/Badge";
import { Prose } from "../../ui/Prose";
import { useRun } from "../context";
import { GateAnswer } from "../controls/GateAnswer";
import { useHandover } from "../handover/useHandover";
import { describe } from "./describe";
import { GateText } from "./GateText";

/** What state the run is in, and whatever it needs from the user. */
export function StatePanel() {
  const locale = useLocale();
  const { t, f, say } = locale;
  const now = useNow(30_000);
  const { run, working, canSteer, canResume } = useRun();
  const toReview = useHandover().data?.review.length;
  const { look, title, text, step, check } = describe(run, working, toReview, locale);
  return (
    <section className="state" data-tone={look.tone} aria-label={t.state.label}>
      <LookIcon look={look} />
      <div className="stack tight grow">
        <div>
          <div className="state-title">
            <h2 aria-live="polite">{title}</h2>
            <time
              className="muted small"
              dateTime={new Date(run.updated_at).toISOString()}
              title={f.date(run.updated_at)}
            >
              {f.ago(run.updated_at, now)}
            </time>
          </div>
          {text && (
            <p className={step ? "one-line" : "verbatim"}>
              <Prose text={text} />
              {step && (
                <span className="muted">
                  {" "}
                  <Prose text={t.state.step(step)} />
                </span>
              )}
            </p>
          )}
          {check && <code className="verbatim">{check}</code>}
          {run.hint && !run.gate && (
            <p className="verbatim muted">
              <Prose text={say(run.hint)} />
            </p>
          )}
        </div>
        {run.gate && <GateText gate={run.gate} />}
        {run.gate && (canSteer || canResume) && <GateAnswer key={run.gate.id} gate={run.gate} />}
      </div>
    </section>
  );
}
