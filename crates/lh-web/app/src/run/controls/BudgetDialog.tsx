import { useState } from "react";

import { useLocale } from "../../i18n";
import { useRun } from "../context";
import { BudgetFields } from "./BudgetField";
import { budgetChange, limitsOf } from "./budgets";
import { OrderDialog } from "./OrderDialog";

export function BudgetDialog({ onClose }: { onClose: () => void }) {
  const { t } = useLocale();
  const { run } = useRun();
  const [draft, setDraft] = useState({});
  return (
    <OrderDialog
      title={t.controls.budgets}
      submit={t.controls.save}
      route="budget"
      body={budgetChange(draft)}
      disabled={!Object.values(draft).some(Boolean)}
      onClose={onClose}
    >
      <div className="field-row wide">
        <BudgetFields otherwise={limitsOf(run.budget)} value={draft} onChange={setDraft} />
      </div>
    </OrderDialog>
  );
}
