import { Check, Minus } from "lucide-react";

import type { BackendChoice } from "../api/generated";
import { useMeta } from "../api/hooks";
import { useLocale } from "../i18n";
import { Badge } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Disclosure } from "../ui/Disclosure";
import { Select } from "../ui/Field";
import { Notice } from "../ui/Notice";
import { Prose } from "../ui/Prose";
import { BackendFields } from "./BackendFields";

const ROLES = ["manager", "executor", "auditor", "gui_executor", "gui_auditor", "final_response"] as const;

export interface Agents {
  backend: BackendChoice;
  roles: Record<string, BackendChoice>;
  language: string;
}

export function AgentsCard({ value, onChange }: { value: Agents; onChange: (value: Agents) => void }) {
  const { t } = useLocale();
  return (
    <Card title={t.form.agents}>
      <BackendFields
        legend={t.form.everyRole}
        value={value.backend}
        onChange={(backend) => onChange({ ...value, backend })}
      />
      <div>
        <Disclosure summary={t.form.perRole}>
          <div className="stack">
            {ROLES.map((role) => (
              <BackendFields
                key={role}
                inherits
                legend={t.role[role]}
                value={value.roles[role] ?? {}}
                onChange={(choice) => onChange({ ...value, roles: { ...value.roles, [role]: choice } })}
              />
            ))}
            <Select
              label={t.form.promptLanguage}
              value={value.language}
              onChange={(language) => onChange({ ...value, language })}
            >
              <option value="">{t.form.byDefault}</option>
              <option value="en">English</option>
              <option value="zh">中文</option>
            </Select>
          </div>
        </Disclosure>
        <Backends />
      </div>
    </Card>
  );
}

/** Which backends can be used here, and what the others lack. */
function Backends() {
  const { t } = useLocale();
  const { agents } = useMeta();
  const usable = agents.filter((agent) => agent.usable).length;
  return (
    <Disclosure summary={t.form.usable(usable, agents.length)} startOpen={usable === 0}>
      {usable === 0 && (
        <Notice tone="warn">
          <Prose text={t.form.noneUsable} />
        </Notice>
      )}
      <ul className="plain backends">
        {agents.map((agent) => (
          <li key={agent.id}>
            <code>{agent.id}</code>
            <span>
              <Badge look={agent.usable ? { tone: "good", icon: Check } : { tone: "idle", icon: Minus }}>
                {agent.usable ? t.form.ready : t.form.unusable}
              </Badge>
            </span>
            <span className="muted small">
              <Prose text={[agent.detail, agent.hint].filter(Boolean).join("; ")} />
            </span>
          </li>
        ))}
      </ul>
    </Disclosure>
  );
}
