import { useId, useState } from "react";
import useSWR from "swr";

import { post } from "../../api/client";
import type { RollbackPreview } from "../../api/generated";
import { useAction } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Confirm } from "../../ui/Confirm";
import { Dialog } from "../../ui/Dialog";
import { Fetched } from "../../ui/Failure";
import { Field } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Notice } from "../../ui/Notice";
import { PathList } from "../../ui/PathList";
import { useRun } from "../context";

export function RollbackDialog({ round: first, onClose }: { round: number; onClose: () => void }) {
  const { t } = useLocale();
  const { run, path } = useRun();
  const { busy, error, send } = useAction();
  const [typed, setTyped] = useState(String(first));
  const round = /^\d+$/.test(typed) && Number(typed) <= run.rounds_run ? Number(typed) : null;
  // A preview holds only for the files as they are now, so none outlives this dialog.
  const opening = useId();
  const preview = useSWR<RollbackPreview, unknown>(round === null ? null : [opening, round], () =>
    post<RollbackPreview>(path("rollback/preview"), { round }),
  );
  const rollBack = async () => {
    if (await send(path("rollback"), { round })) onClose();
  };
  return (
    <Dialog title={t.controls.rollBackTitle} onClose={onClose}>
      <Form onSubmit={rollBack}>
        <Field label={t.controls.rollBackTo} hint={t.controls.rollBackHint}>
          {(control) => (
            <input
              {...control}
              className="input"
              type="number"
              required
              min={0}
              max={run.rounds_run}
              value={typed}
              onChange={(event) => setTyped(event.target.value)}
            />
          )}
        </Field>
        {round !== null && <Fetched from={preview}>{(files) => <Preview files={files} />}</Fetched>}
        <Notice tone="idle">{t.controls.rollBackNote}</Notice>
        <Confirm kind="danger" busy={busy} error={error} disabled={!preview.data} onCancel={onClose}>
          {t.controls.rollBack}
        </Confirm>
      </Form>
    </Dialog>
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
