import { useId } from "react";

import { useMeta } from "../api/hooks";
import { useLocale } from "../i18n";
import { Disclosure } from "../ui/Disclosure";
import { Input, Select, Unchosen } from "../ui/Field";
import type { Typed } from "./draft";

const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"];
export const PARTS = ["agent", "model", "reasoning_effort"] as const;
export const ROLES = [
  "manager",
  "executor",
  "auditor",
  "gui_executor",
  "gui_auditor",
  "final_response",
] as const;

type Part = (typeof PARTS)[number];
export type Role = (typeof ROLES)[number];

/** The keys that these fields set. */
export const CAST_KEYS = PARTS.flatMap((part) => [part, ...ROLES.map((role) => `roles.${role}.${part}`)]);

/** The server's name for the role that stands for this one, which may be a group. */
export const playedAs = (role: Role) => (role === "executor" || role === "auditor" ? `cli_${role}` : role);

interface Props {
  /** What a role has while its field is empty. */
  present: (role: Role, part: Part) => string | undefined;
  value: Typed;
  onChange: (value: Typed) => void;
}

/** The backend, model and effort of all roles, and of each. */
export function CastFields(props: Props) {
  const { t } = useLocale();
  return (
    <div className="stack tight">
      <PlayerFields {...props} />
      <Disclosure
        summary={t.form.perRole}
        startOpen={CAST_KEYS.some((key) => key.startsWith("roles.") && props.value[key])}
      >
        <div className="stack">
          {ROLES.map((role) => (
            <PlayerFields key={role} role={role} {...props} />
          ))}
        </div>
      </Disclosure>
    </div>
  );
}

function PlayerFields({ role, present, value, onChange }: Props & { role?: Role }) {
  const { t } = useLocale();
  const { agents } = useMeta();
  const efforts = useId();
  const bind = (part: Part) => {
    const key = role ? `roles.${role}.${part}` : part;
    return { value: value[key] ?? "", onChange: (text: string) => onChange({ ...value, [key]: text }) };
  };
  const otherwise = (part: Part) => {
    const roles = (role ? [role] : ROLES).filter((one) => present(one, "agent"));
    const [first, ...others] = new Set(roles.map((one) => present(one, part)));
    return others.length > 0 ? t.form.byRole : (first ?? t.form.byDefault);
  };
  return (
    <fieldset>
      <legend className="label">{role ? t.role[role] : t.form.everyRole}</legend>
      <div className="field-row">
        <Select label={t.form.backend} {...bind("agent")}>
          <Unchosen label={t.form.unchanged}>
            {bind("agent").value ? t.form.byDefault : otherwise("agent")}
          </Unchosen>
          {agents.map(({ id, usable }) => (
            <option key={id} value={id}>
              {usable ? id : `${id} (${t.form.unusable})`}
            </option>
          ))}
        </Select>
        <Input label={t.form.model} {...bind("model")} spellCheck={false} placeholder={otherwise("model")} />
        <Input
          label={t.form.effort}
          {...bind("reasoning_effort")}
          list={efforts}
          placeholder={otherwise("reasoning_effort")}
        />
      </div>
      <datalist id={efforts}>
        {EFFORTS.map((effort) => (
          <option key={effort} value={effort} />
        ))}
      </datalist>
    </fieldset>
  );
}
