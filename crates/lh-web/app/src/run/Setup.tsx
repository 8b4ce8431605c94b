import { useLocale } from "../i18n";
import { Card } from "../ui/Card";
import { Facts } from "../ui/Facts";
import { PathList } from "../ui/PathList";
import { useRun } from "./context";
import { BUDGET_KINDS, limitsOf } from "./controls/budgets";

/** The settings that the run was given, and the isolation that was really in force. */
export function Setup() {
  const { t, f, say } = useLocale();
  const { run } = useRun();
  const limits = limitsOf(run.budget);
  const { freeze, confine, notes } = run.isolation;
  return (
    <div className="halves">
      <Card title={t.setup.run}>
        <Facts
          facts={[
            [t.setup.id, <code>{run.name}</code>],
            [t.form.workspace, run.workspace && <code>{run.workspace}</code>],
            [t.setup.checkout, run.checkout && !run.checkout_gone && <code>{run.checkout}</code>],
            [t.setup.started, f.date(run.started_at)],
            [t.setup.updated, f.date(run.updated_at)],
            [t.form.protect, run.protect.length > 0 && <PathList paths={run.protect} />],
          ]}
        />
      </Card>
      <Card title={t.form.agents}>
        <Facts
          facts={run.roles.map(({ name, agent, model, effort }) => [
            say(name),
            [agent, model, effort].filter(Boolean).join(" · "),
          ])}
        />
      </Card>
      <Card title={t.form.budgets}>
        <Facts
          facts={BUDGET_KINDS.map((kind) => [t.budget[kind], limits[kind]?.toString() ?? t.form.noLimit])}
        />
      </Card>
      <Card title={t.setup.isolation}>
        <Facts
          facts={[
            [t.setup.freeze, freeze],
            [t.setup.confine, confine],
            [t.setup.notes, notes.length > 0 && <p className="verbatim">{notes.join("\n")}</p>],
          ]}
        />
      </Card>
    </div>
  );
}
