import { Play } from "lucide-react";
import { useState } from "react";

import { useAction, useMeta } from "../api/hooks";
import { useLocale } from "../i18n";
import { links, navigate } from "../shell/route";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Disclosure } from "../ui/Disclosure";
import { Failure } from "../ui/Failure";
import { Checkbox, Input, TextArea } from "../ui/Field";
import { Form } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { PathList } from "../ui/PathList";
import { Warnings } from "../ui/Warnings";
import { AgentsCard } from "./AgentsCard";
import { CAST_KEYS } from "./CastFields";
import { ConsentNotice } from "./ConsentNotice";
import { EMPTY, requestOf, useFormDraft, type Draft, type Typed } from "./draft";
import { MoreSettings } from "./MoreSettings";
import { SettingsContext, useOutlook } from "./outlook";
import { SettingField } from "./SettingField";

const BUDGETS = ["max_rounds", "max_cost", "max_tokens", "max_time"] as const;
const AIMS = ["minimize", "maximize", "target"] as const;
/** The keys that have a place of their own. Every other is among the further settings. */
const PLACED = new Set(["workspace", "plan", "quick", "check", "protect", ...AIMS, ...BUDGETS, ...CAST_KEYS]);

export function NewRunForm() {
  const { t } = useLocale();
  const words = t.form;
  const { workspace_root: root } = useMeta();
  const { busy, error, send } = useAction();
  const [draft, change] = useFormDraft();
  const [sent, setSent] = useState<Draft>();
  const { outlook, fields, configured, refusal, refresh } = useOutlook(draft);
  const applied = outlook?.applied ?? [];
  const valuesOf = (name: string) =>
    applied.filter(({ key }) => key === name).flatMap(({ values }) => values);
  const suites = valuesOf("guard_command");
  const hasScore = configured.some(({ key, values }) => AIMS.some((aim) => aim === key) && values.length > 0);
  const settings = { typed: draft.typed, onChange: (typed: Typed) => change({ typed }), configured, applied };

  const start = async () => {
    setSent(draft);
    const accepted = await send("/api/runs", requestOf(draft));
    if (!accepted) return;
    change({ ...EMPTY, workspace: draft.workspace });
    navigate(links.run(accepted.run.id));
  };

  return (
    <SettingsContext value={settings}>
      <Form onSubmit={start}>
        <div className="card padded stack">
          <TextArea
            label={words.task}
            hint={words.taskHint}
            rows={4}
            required={!draft.typed.plan?.trim() && valuesOf("plan").length === 0}
            autoFocus
            value={draft.task}
            onChange={(task) => change({ task })}
          />
          <SettingField name="quick" kind="switch" label={words.quick} />
          <div className="field-row wide">
            <Input
              label={words.workspace}
              hint={words.workspaceHint}
              spellCheck={false}
              placeholder={root}
              value={draft.workspace}
              onChange={(workspace) => change({ workspace })}
            />
            <SettingField name="plan" label={words.plan} hint={words.planHint} />
          </div>
          {outlook?.is_missing && (
            <Notice tone="warn" role="status">
              <p>{words.missing(outlook.workspace)}</p>
              <Checkbox
                label={words.create}
                checked={draft.create === draft.workspace}
                onChange={(create) => change({ create: create ? draft.workspace : "" })}
              />
            </Notice>
          )}
          {outlook?.consent && (
            <ConsentNotice workspace={outlook.workspace} request={outlook.consent} onAnswered={refresh} />
          )}
        </div>
        <Card title={words.proof}>
          <div className="field-row wide">
            <SettingField name="check" kind="many" label={words.checks} hint={words.checksHint} />
            <SettingField name="protect" kind="many" label={words.protect} hint={words.protectHint} />
          </div>
          {suites.length > 0 && (
            <div className="origin small">
              {words.suites}
              <PathList paths={suites} />
            </div>
          )}
          <Disclosure
            key={String(hasScore)}
            summary={words.score}
            startOpen={hasScore || AIMS.some((key) => draft.typed[key])}
          >
            <p className="muted small">{words.scoreHint}</p>
            <div className="field-row">
              {AIMS.map((key) => (
                <SettingField key={key} name={key} label={words.aim[key]} />
              ))}
            </div>
          </Disclosure>
        </Card>
        <Card title={words.budgets} aside={<span className="muted small">{words.budgetsHint}</span>}>
          <div className="field-row">
            {BUDGETS.map((key) => (
              <SettingField key={key} name={key} label={words.budget[key]} unset={words.noLimit} />
            ))}
          </div>
        </Card>
        <AgentsCard />
        <MoreSettings fields={fields.filter(({ key }) => !PLACED.has(key))}>
          <Disclosure summary={words.naming} startOpen={draft.name !== ""}>
            <Input
              label="run_id"
              hint={words.nameHint}
              value={draft.name}
              onChange={(name) => change({ name })}
            />
          </Disclosure>
        </MoreSettings>
        <div className="stack tight form-foot">
          <Warnings warnings={outlook?.warnings ?? []} />
          <Failure error={(sent === draft ? error : null) ?? refusal} />
          <div className="actions">
            <Button kind="quiet" onClick={() => change({ ...EMPTY, task: draft.task })}>
              {words.reset}
            </Button>
            <Button type="submit" kind="primary" icon={Play} busy={busy}>
              {words.start}
            </Button>
          </div>
        </div>
      </Form>
    </SettingsContext>
  );
}
