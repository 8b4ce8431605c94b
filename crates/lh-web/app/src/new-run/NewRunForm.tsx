import { Play } from "lucide-react";
import { useState } from "react";

import type { NewRun } from "../api/generated";
import { useAction, useMeta } from "../api/hooks";
import { useLocale } from "../i18n";
import { useDraft } from "../lib/hooks";
import { links, navigate } from "../shell/route";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Failure } from "../ui/Failure";
import { Checkbox, Input, TextArea } from "../ui/Field";
import { Form } from "../ui/Form";
import { AgentsCard, type Agents } from "./AgentsCard";
import { BudgetFields } from "./BudgetField";
import { budgetChange } from "./budgets";

/** The lines that hold something, or nothing at all, so that the config file's list applies. */
function lines(text: string): string[] | undefined {
  const found = text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  return found.length > 0 ? found : undefined;
}

export function NewRunForm() {
  const { t } = useLocale();
  const meta = useMeta();
  const { busy, error, send } = useAction();
  const [task, setTask] = useDraft("task");
  const [quick, setQuick] = useState(false);
  const [plan, setPlan] = useState("");
  const [workspace, setWorkspace] = useState("");
  const [checks, setChecks] = useState("");
  const [protect, setProtect] = useState("");
  const [approveContract, setApproveContract] = useState(false);
  const [budgets, setBudgets] = useState({});
  const [agents, setAgents] = useState<Agents>({ backend: {}, roles: {}, language: "" });

  const start = async () => {
    const run: NewRun = {
      task,
      quick: quick || undefined,
      plan: plan.trim() || undefined,
      workspace: workspace.trim() || undefined,
      checks: lines(checks),
      protect: lines(protect),
      approve_contract: approveContract || undefined,
      ...budgetChange(budgets),
      ...agents.backend,
      roles: agents.roles,
      prompt_language: agents.language || undefined,
    };
    const accepted = await send("/api/runs", run);
    if (!accepted) return;
    setTask("");
    navigate(links.run(accepted.run.id));
  };

  return (
    <Form onSubmit={start}>
      <div className="card padded stack">
        <TextArea
          label={t.form.task}
          hint={t.form.taskHint}
          rows={5}
          required={plan.trim() === ""}
          autoFocus
          value={task}
          onChange={setTask}
        />
        <Checkbox label={t.form.quick} checked={quick} onChange={setQuick} />
        <Input
          code
          label={t.form.plan}
          hint={t.form.planHint}
          placeholder="TODO.md"
          value={plan}
          onChange={setPlan}
        />
        <Input
          code
          label={t.form.workspace}
          hint={t.form.workspaceHint}
          placeholder={meta.workspace_root}
          value={workspace}
          onChange={setWorkspace}
        />
      </div>
      <Card title={t.form.proof}>
        <div className="field-row wide">
          <TextArea
            code
            label={t.form.checks}
            hint={t.form.checksHint}
            placeholder="cargo test"
            value={checks}
            onChange={setChecks}
          />
          <TextArea
            code
            label={t.form.protect}
            hint={t.form.protectHint}
            placeholder="tests/**"
            value={protect}
            onChange={setProtect}
          />
        </div>
        <Checkbox label={t.form.approveContract} checked={approveContract} onChange={setApproveContract} />
      </Card>
      <Card title={t.form.budgets}>
        <div className="field-row">
          <BudgetFields
            otherwise={{ rounds: meta.default_max_rounds }}
            value={budgets}
            onChange={setBudgets}
          />
        </div>
      </Card>
      <AgentsCard value={agents} onChange={setAgents} />
      <div className="stack tight form-foot">
        <Failure error={error} />
        <div className="row">
          <p className="grow muted small">{t.form.defaults}</p>
          <Button type="submit" kind="primary" icon={Play} busy={busy}>
            {t.form.start}
          </Button>
        </div>
      </div>
    </Form>
  );
}
