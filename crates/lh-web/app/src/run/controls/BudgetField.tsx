import type { BudgetKind } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Input } from "../../ui/Field";
import { BUDGET_KINDS, type BudgetDraft } from "./budgets";

interface Props {
  kind: BudgetKind;
  label?: string;
  /** What holds if the field is left empty. */
  otherwise?: number | null;
  required?: boolean;
  min?: number;
  value: string;
  onChange: (value: string) => void;
}

export function BudgetField({ kind, label, otherwise, ...rest }: Props) {
  const { t } = useLocale();
  const whole = kind === "rounds" || kind === "tokens";
  return (
    <Input
      label={label ?? t.budget[kind]}
      type="number"
      min={whole ? 1 : 0.0001}
      step={whole ? 1 : "any"}
      placeholder={otherwise?.toString() ?? t.form.noLimit}
      {...rest}
    />
  );
}

interface AllProps {
  otherwise: Partial<Record<BudgetKind, number | null>>;
  value: BudgetDraft;
  onChange: (value: BudgetDraft) => void;
}

export function BudgetFields({ otherwise, value, onChange }: AllProps) {
  return BUDGET_KINDS.map((kind) => (
    <BudgetField
      key={kind}
      kind={kind}
      otherwise={otherwise[kind]}
      value={value[kind] ?? ""}
      onChange={(text) => onChange({ ...value, [kind]: text })}
    />
  ));
}
