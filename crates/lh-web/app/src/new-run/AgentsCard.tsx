import { Check, Minus } from "lucide-react";

import { useMeta } from "../api/hooks";
import { useLocale } from "../i18n";
import { Badge } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Disclosure } from "../ui/Disclosure";
import { Notice } from "../ui/Notice";
import { Prose } from "../ui/Prose";
import { CastFields, PARTS, ROLES, playedAs, type Role } from "./CastFields";
import { isConfigured, useSettings } from "./outlook";

export function AgentsCard() {
  const { t } = useLocale();
  const { typed, onChange, applied } = useSettings();
  const find = (role: Role, part: string) =>
    applied.find(({ key }) => key === `roles.${playedAs(role)}.${part}`);
  const partsOf = (role: Role) => PARTS.flatMap((part) => find(role, part) ?? []);
  const playerOf = (role: Role) =>
    partsOf(role)
      .flatMap(({ values }) => values)
      .join(" · ");
  const players = [...new Set(ROLES.map(playerOf))].filter(Boolean);
  const origins = new Set(
    ROLES.flatMap(partsOf)
      .filter(isConfigured)
      .map(({ origin }) => origin),
  );
  const rolesOf = (player: string) =>
    players.length === 1
      ? t.form.everyRole
      : t.common.list(ROLES.filter((role) => playerOf(role) === player).map((role) => t.role[role]));
  return (
    <Card title={t.form.agents}>
      <div className="origin small" role="group" aria-label={t.form.cast}>
        {players.map((player) => (
          <p key={player}>
            {t.common.leadIn(rolesOf(player))}
            <b>{player}</b>
          </p>
        ))}
        {origins.size > 0 && <p>{t.form.from([...origins].join("; "))}</p>}
      </div>
      <div>
        <CastFields present={(role, part) => find(role, part)?.values[0]} value={typed} onChange={onChange} />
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
