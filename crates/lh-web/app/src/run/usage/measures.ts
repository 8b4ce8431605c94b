import type { RoleRow, Usage } from "../../api/generated";

export const tokensOf = (usage: Usage) => usage.input_tokens + usage.output_tokens;

const COLOURS: Partial<Record<string, string>> = {
  executor: "var(--executor)",
  auditor: "var(--auditor)",
  manager: "var(--manager)",
  final_response: "var(--reply)",
};

/** A chart does not tell terminal work from desktop work. */
export const groupOf = (role: string) => role.replace(/^(cli|gui)_/, "");

/** The groups of a run's roles, each under the name of its first, and in the order of the colours. */
export function roleGroups(roles: RoleRow[]) {
  const groups = new Set([...Object.keys(COLOURS), ...roles.map(({ role }) => groupOf(role))]);
  return [...groups].flatMap((group) => {
    const first = roles.find(({ role }) => groupOf(role) === group);
    return first ? { group, name: first.name, colour: COLOURS[group] ?? "var(--line)" } : [];
  });
}

/** The sum of the costs that are known, or null if there were some and none is. */
export function costOf(usages: Usage[]): number | null {
  const known = usages.flatMap((usage) => usage.cost_usd ?? []);
  return known.length === 0 && usages.some((usage) => usage.cost_partial)
    ? null
    : known.reduce((sum, cost) => sum + cost, 0);
}
