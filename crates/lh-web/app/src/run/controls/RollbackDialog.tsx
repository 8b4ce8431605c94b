import { useId, useState, type ReactNode } from "react";
import useSWR from "swr";

import { hasStatus, post } from "../../api/client";
import type { Detail, RollBack, RollbackPreview } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Fetched } from "../../ui/Failure";
import { Input } from "../../ui/Field";
import { Notice } from "../../ui/Notice";
import { PathList } from "../../ui/PathList";
import { useRun } from "../context";
import { OrderDialog } from "./OrderDialog";

export function RollbackDialog({ round: first, onClose }: { round: number; onClose: () => void }) {
  const { t } = useLocale();
  const { run } = useRun();
  const [typed, setTyped] = useState(String(first));
  const round = /^\d+$/.test(typed) && Number(typed) <= run.rounds_run ? Number(typed) : null;
  return (
    <PreviewedOrder
      title={t.controls.rollBackTitle}
      submit={t.controls.rollBack}
      target={round === null ? null : { round }}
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
    </PreviewedOrder>
  );
}

interface Props {
  title: string;
  submit: string;
  target: RollBack | null;
  onClose: () => void;
  children?: ReactNode;
}

/** A rollback that does only what its preview showed. If the files have moved on, it previews again instead. */
export function PreviewedOrder({ target, children, ...dialog }: Props) {
  const { t } = useLocale();
  const { path } = useRun();
  // A preview holds only for the files as they are now, so none outlives this dialog.
  const opening = useId();
  const preview = useSWR<RollbackPreview, unknown>(
    target && [opening, target],
    () => post<RollbackPreview>(path("rollback/preview"), target ?? {}),
    // The lists must not change unseen, between a return from the editor and a click.
    { revalidateOnFocus: false, revalidateOnReconnect: false, dedupingInterval: 0 },
  );
  return (
    <OrderDialog
      {...dialog}
      kind="danger"
      route="rollback"
      body={{ ...target, digest: preview.data?.digest }}
      disabled={!preview.data || preview.isValidating}
      onFailure={(error) => hasStatus(error, 409) && void preview.mutate()}
    >
      {children}
      {target && <Fetched from={preview}>{(files) => <Preview files={files} />}</Fetched>}
      <Notice tone="idle">{t.controls.rollBackNote}</Notice>
    </OrderDialog>
  );
}

function Preview({
  files: { edits, restored, removed, left, lost, unrestored },
}: {
  files: RollbackPreview;
}) {
  const { t } = useLocale();
  const isSame = [restored, removed, left, lost].every((names) => names.length === 0);
  return (
    <>
      {isSame && <p className="muted">{t.controls.noChange}</p>}
      {edits.length > 0 && (
        <Notice tone="warn">
          <Files title={t.controls.yourEdits} names={edits} />
        </Notice>
      )}
      <Files title={t.controls.restored} names={restored} />
      <Files title={t.controls.removed} names={removed} />
      <Unrestored details={unrestored} />
    </>
  );
}

/** What a rollback does not undo. */
export function Unrestored({ details }: { details: Detail[] }) {
  const { say } = useLocale();
  return details.map(({ text, names, more }) =>
    names.length === 0 ? (
      <p key={text.en} className="muted">
        {say(text)}
      </p>
    ) : (
      <Files key={text.en} title={say(text)} names={names} more={more} />
    ),
  );
}

function Files({ title, names, more = 0 }: { title: string; names: string[]; more?: number }) {
  const { t } = useLocale();
  if (names.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3>
        {title} <span className="label numeric">{t.diff.files(names.length + more)}</span>
      </h3>
      <PathList paths={names} />
      {more > 0 && <p className="muted">{t.common.andMore(more)}</p>}
    </section>
  );
}
