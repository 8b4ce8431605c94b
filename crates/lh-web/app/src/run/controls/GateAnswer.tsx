import { Check } from "lucide-react";
import { useState } from "react";

import type { BudgetKind, Gate, Resolution } from "../../api/generated";
import { useAction } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { useDraft } from "../../lib/hooks";
import { Armed } from "../../ui/Armed";
import { Button } from "../../ui/Button";
import { Failure } from "../../ui/Failure";
import { TextArea } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { useRun } from "../context";
import { BudgetField } from "./BudgetField";
import { budgetChange, limitsOf, raised } from "./budgets";

type Resolve = (resolution: Resolution) => Promise<void>;

/** The controls that answer a gate. They also resume a run whose process ended at it. */
export function GateAnswer({ gate: { id, ask } }: { gate: Gate }) {
  const words = useLocale().t.gate;
  const { run, path } = useRun();
  const { busy, error, send } = useAction();
  const [text, setText] = useDraft(`answer.${run.id}`);
  const resolve = async (resolution: Resolution) => {
    if (await send(path(`approvals/${encodeURIComponent(id)}/resolve`), resolution)) setText("");
  };
  const typed = text.trim() !== "";
  // Words answer a question, may guide a run that is stuck, and object to anything else.
  const asks = ask.type === "question";
  const guides = ask.type === "blocked" || ask.type === "stall";
  const objects = !asks && !guides;
  const [label, submit] = asks
    ? [words.yourAnswer, words.answer]
    : guides
      ? [words.guidance, words.carryOn]
      : [words.objection, words.object];
  // Only one of approving and objecting is ever possible, so that no typed words are lost.
  const mute = objects && !typed;
  const answer = async () => mute || resolve({ action: objects ? "object" : "continue", user_input: text });
  return (
    <Armed className="stack tight answer" disabled={busy}>
      {asks && ask.choices.length > 0 && (
        <div className="row">
          {ask.choices.map((choice, index) => (
            <Button key={index} onClick={() => void resolve({ user_input: choice })}>
              {choice}
            </Button>
          ))}
        </div>
      )}
      {objects && ask.type !== "budget" && (
        <div>
          <Button kind="primary" icon={Check} disabled={typed} onClick={() => void resolve({})}>
            {words.approve}
          </Button>
        </div>
      )}
      {ask.type === "budget" ? (
        <Raise kind={ask.budget} resolve={resolve} />
      ) : (
        <Form className="inline-form" onSubmit={answer}>
          <TextArea label={label} rows={1} required={asks} value={text} onChange={setText} />
          <Button type="submit" kind={objects ? undefined : "primary"} disabled={mute}>
            {submit}
          </Button>
        </Form>
      )}
      <Failure error={error} />
    </Armed>
  );
}

function Raise({ kind, resolve }: { kind: BudgetKind; resolve: Resolve }) {
  const { t } = useLocale();
  const { run } = useRun();
  const [limit, spent] = [limitsOf(run.budget)[kind], limitsOf(run.spent)[kind] ?? 0];
  const [total, setTotal] = useState(String(raised(limit, spent)));
  const used = Number(spent.toFixed(4));
  return (
    <>
      <Form className="inline-form short" onSubmit={() => resolve(budgetChange({ [kind]: total }))}>
        <BudgetField
          kind={kind}
          label={t.gate.newTotal(t.budget[kind])}
          otherwise={limit}
          min={kind === "rounds" || kind === "tokens" ? used + 1 : Number((used + 0.0001).toFixed(4))}
          required
          value={total}
          onChange={setTotal}
        />
        <Button type="submit" kind="primary">
          {t.gate.raise}
        </Button>
      </Form>
      <p className="muted small">{t.gate.spent(used)}</p>
    </>
  );
}
