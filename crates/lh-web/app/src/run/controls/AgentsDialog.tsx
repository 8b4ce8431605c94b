import { useState } from "react";

import { useLocale } from "../../i18n";
import { CastFields, playedAs } from "../../new-run/CastFields";
import { settingsOf, type Typed } from "../../new-run/draft";
import { useRun } from "../context";
import { OrderDialog } from "./OrderDialog";

/** Resumes a run with another backend, model or effort, as after a model's name was mistyped. */
export function AgentsDialog({ onClose }: { onClose: () => void }) {
  const { t } = useLocale();
  const { run } = useRun();
  const [typed, setTyped] = useState<Typed>({});
  const settings = settingsOf(typed);
  return (
    <OrderDialog
      title={t.controls.agents}
      submit={t.controls.saveAndResume}
      route="resume"
      body={{ settings }}
      disabled={Object.keys(settings).length === 0}
      onClose={onClose}
    >
      <CastFields
        present={(role, part) => {
          const player = run.roles.find((known) => known.role === playedAs(role));
          return player?.[part === "reasoning_effort" ? "effort" : part] ?? undefined;
        }}
        value={typed}
        onChange={setTyped}
      />
    </OrderDialog>
  );
}
