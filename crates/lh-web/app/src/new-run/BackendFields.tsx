import { useId } from "react";

import type { BackendChoice } from "../api/generated";
import { useMeta } from "../api/hooks";
import { useLocale } from "../i18n";
import { Input, Select } from "../ui/Field";

const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"];

interface Props {
  legend: string;
  /** Whether empty fields follow the choice for every role. */
  inherits?: boolean;
  value: BackendChoice;
  onChange: (value: BackendChoice) => void;
}

/** The backend, model and effort of one role, or of all. */
export function BackendFields({ legend, inherits = false, value, onChange }: Props) {
  const { t } = useLocale();
  const { agents } = useMeta();
  const efforts = useId();
  const bind = (key: keyof BackendChoice) => ({
    value: value[key] ?? "",
    onChange: (text: string) => onChange({ ...value, [key]: text.trim() || undefined }),
  });
  const otherwise = inherits && !value.agent ? t.form.inherited : t.form.byDefault;
  return (
    <fieldset>
      <legend className="label">{legend}</legend>
      <div className="field-row">
        <Select label={t.form.backend} {...bind("agent")}>
          <option value="">{inherits ? t.form.inherited : t.form.automatic}</option>
          {agents.map(({ id, usable }) => (
            <option key={id} value={id}>
              {usable ? id : `${id} (${t.form.unusable})`}
            </option>
          ))}
        </Select>
        <Input label={t.form.model} {...bind("model")} spellCheck={false} placeholder={otherwise} />
        <Input label={t.form.effort} {...bind("reasoning_effort")} list={efforts} placeholder={otherwise} />
      </div>
      <datalist id={efforts}>
        {EFFORTS.map((effort) => (
          <option key={effort} value={effort} />
        ))}
      </datalist>
    </fieldset>
  );
}
