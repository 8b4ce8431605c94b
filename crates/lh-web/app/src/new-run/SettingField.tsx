import type { FieldKind } from "../api/generated";
import { useLocale } from "../i18n";
import { Checkbox, Input, Select, TextArea, Unchosen } from "../ui/Field";
import { PathList } from "../ui/PathList";
import { isConfigured, useSettings } from "./outlook";

interface Props {
  /** Its key in a config file. */
  name: string;
  kind?: FieldKind;
  label: string;
  hint?: string;
  choices?: string[];
  /** What the empty field shows if nothing else sets it. */
  unset?: string;
}

/** One setting, with the value that holds unless it is changed, and where that comes from. */
export function SettingField({ name, kind = "one", label, hint, choices = [], unset }: Props) {
  const words = useLocale().t.form;
  const { typed, onChange, configured, applied } = useSettings();
  const value = typed[name] ?? "";
  const set = (text: string) => onChange({ ...typed, [name]: text });
  // An empty field may follow another that is filled in, as a role's model follows that of all.
  const below = (value === "" && applied.length > 0 ? applied : configured).find(({ key }) => key === name);
  const values = below?.values ?? [];
  const isOn = configured.some(({ key, values }) => key === name && values[0] === "true");
  const origin = below && isConfigured(below) && values.length > 0 ? below.origin : null;
  const otherwise = values.join(" ") || (unset ?? words.unset);
  // The server never adds to a header, which is meant for one address.
  const isKept = value === "" || (kind === "many" && name !== "header");
  const field = { label, hint, value, onChange: set };

  const control = () => {
    switch (kind) {
      case "switch":
        return (
          <Checkbox
            label={label}
            hint={hint}
            checked={value ? value === "true" : isOn}
            onChange={(on) => set(on === isOn ? "" : String(on))}
          />
        );
      case "many":
        return <TextArea code {...field} placeholder={origin ? words.further : otherwise} />;
      case "fixed":
        return <Input code {...field} readOnly value={values.join(" ")} />;
      case "one":
        return choices.length === 0 ? (
          <Input {...field} spellCheck={false} placeholder={otherwise} />
        ) : (
          <Select {...field}>
            <Unchosen label={words.unchanged}>{otherwise}</Unchosen>
            {choices.map((choice) => (
              <option key={choice}>{choice}</option>
            ))}
          </Select>
        );
    }
  };
  return (
    <div className="field">
      {control()}
      {origin && (
        <div className="origin small">
          {!isKept
            ? words.replaces(otherwise, origin)
            : kind === "many"
              ? words.kept(origin)
              : words.from(origin)}
          {isKept && kind === "many" && <PathList paths={values} />}
        </div>
      )}
    </div>
  );
}
