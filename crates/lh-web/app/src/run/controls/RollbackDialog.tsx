import { useId, useState } from "react";
import useSWR from "swr";

import { post } from "../../api/client";
import type { RollbackPreview } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Fetched } from "../../ui/Failure";
import { Input } from "../../ui/Field";
import { Notice } from "../../ui/Notice";
import { PathList } from "../../ui/PathList";
import { useRun } from "../context";
import { OrderDialog } from "./OrderDialog";

export function RollbackDialog({ round: first, onClose }: { round: number; onClose: () => void }) {
  const { t } = useLocale();
  const { run, path } = useRun();
  const [typed, setTyped] = useState(String(first));
  const round = /^\d+$/.test(typed) && Number(typed) <= run.rounds_run ? Number(typed) : null;
  // A preview holds only for the files as they are now, so none outlives this dialog.
  const opening = useId();
  const preview = useSWR<RollbackPreview, unknown>(round === null ? null : [opening, round], () =>
    post<RollbackPreview>(path("rollback/preview"), { round }),
  );
  return (
    <OrderDialog
      title={t.controls.rollBackTitle}
      submit={t.controls.rollBack}
      kind="danger"
      route="rollback"
      body={{ round }}
      disabled={!preview.data}
      onClose={onClose}
    >
      <Input
        label={t.controls.rollBackTo}
        hint={t.controls.rollBackHint}
        type="number"
        required
        min={0}
        max={run.rounds_run}
        value={typed}
        onChange={setTyped}
      />
      {round !== null && <Fetched from={preview}>{(files) => <Preview files={files} />}</Fetched>}
      <Notice tone="idle">{t.controls.rollBackNote}</Notice>
    </OrderDialog>
  );
}

function Preview({ files }: { files: RollbackPreview }) {
  const { t, say } = useLocale();
  const changed = (["restored", "removed"] as const).filter((group) => files[group].length > 0);
  const groups = [
    ...changed.map((group) => ({ title: t.controls[group], names: files[group], more: 0 })),
    ...files.unrestored.map(({ text, ...rest }) => ({ title: say(text), ...rest })),
  ];
  return (
    <>
      {groups.every(({ names }) => names.length === 0) && <p className="muted">{t.controls.noChange}</p>}
      {groups.map(({ title, names, more }) =>
        names.length === 0 ? (
          <p key={title}>{title}</p>
        ) : (
          <section key={title} aria-label={title}>
            <h3>
              {title} <span className="label">{t.diff.files(names.length + more)}</span>
            </h3>
            <PathList paths={names} />
          </section>
        ),
      )}
    </>
  );
}
