import type { ReactNode } from "react";

import type { Field } from "../api/generated";
import { useLocale } from "../i18n";
import { Card } from "../ui/Card";
import { Disclosure } from "../ui/Disclosure";
import { isConfigured, useSettings } from "./outlook";
import { SettingField } from "./SettingField";

/** Every setting that the server lists and the rest of the form lacks, under the server's own headings. */
export function MoreSettings({ fields, children }: { fields: Field[]; children: ReactNode }) {
  const { t, say } = useLocale();
  const { typed, configured } = useSettings();
  // A role's key has the origin of whatever it inherits, which is shown among the agents.
  const isSet = ({ key }: Field) =>
    Boolean(typed[key]) ||
    (!key.startsWith("roles.") && configured.some((setting) => setting.key === key && isConfigured(setting)));
  // What the page cannot change is shown only where it is set.
  const shown = fields.filter((field) => field.kind !== "fixed" || isSet(field));
  return (
    <Card title={t.form.more}>
      <div>
        {[...new Set(shown.map(({ group }) => group.en))].map((heading) => {
          const own = shown.filter(({ group }) => group.en === heading);
          const set = own.filter(isSet).map(({ key }) => key);
          const summary = (
            <span className="grow">
              {own[0] && say(own[0].group)} <span className="muted small">{t.common.list(set)}</span>
            </span>
          );
          return (
            <Disclosure key={heading} summary={summary}>
              <div className="field-row wide settings">
                {own.map(({ key, kind, help, choices, placeholder }) => (
                  <SettingField
                    key={key}
                    name={key}
                    kind={kind}
                    label={key}
                    hint={say(help)}
                    choices={choices}
                    unset={choices.length > 0 ? undefined : t.form.unsetOf(placeholder)}
                  />
                ))}
              </div>
            </Disclosure>
          );
        })}
        {children}
      </div>
    </Card>
  );
}
