import type { Budget, BudgetChange, BudgetKind } from "../../api/generated";

const HOUR = 3_600_000;

/** Budgets as they are typed. Time is in hours, and an empty field changes nothing. */
export type BudgetDraft = Partial<Record<BudgetKind, string>>;

export const BUDGET_KINDS: BudgetKind[] = ["rounds", "cost", "tokens", "time"];

export function limitsOf(budget: Budget): Record<BudgetKind, number | null> {
  const hours = budget.max_time === null ? null : Number((budget.max_time / HOUR).toPrecision(4));
  return { rounds: budget.max_rounds, cost: budget.max_cost_usd, tokens: budget.max_tokens, time: hours };
}

/** A round total that leaves as much room again as has been spent, which may be well past the limit. */
export function raised(limit: number | null, spent: number | null): number {
  const twice = 2 * Math.max(limit ?? 0, spent ?? 0);
  return Number.isInteger(twice) ? twice : Number(twice.toPrecision(2));
}

export function budgetChange(draft: BudgetDraft): BudgetChange {
  const read = (text: string | undefined) => (text ? Number(text) : undefined);
  const hours = read(draft.time);
  return {
    max_rounds: read(draft.rounds),
    max_cost_usd: read(draft.cost),
    max_tokens: read(draft.tokens),
    max_time: hours && Math.round(hours * HOUR),
  };
}
