import { Download } from "lucide-react";
import { useState } from "react";

import { get } from "../../api/client";
import type { Export } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Failure } from "../../ui/Failure";
import { Notice } from "../../ui/Notice";
import { useRun } from "../context";

export function ExportButton() {
  const { t } = useLocale();
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={Download} onClick={() => setOpen(true)}>
        {t.controls.export}
      </Button>
      {open && <ExportDialog onClose={() => setOpen(false)} />}
    </>
  );
}

/** It closes once the file is saved, unless that lacks something. */
function ExportDialog({ onClose }: { onClose: () => void }) {
  const { t, say } = useLocale();
  const { run, path } = useRun();
  const [state, setState] = useState<{ busy?: true; error?: unknown; leftOut?: Export["left_out"] }>({});
  const download = async () => {
    setState({ busy: true });
    try {
      const { page, left_out: leftOut } = await get<Export>(path("export"));
      save(page, `${run.id}.html`);
      setState({ leftOut });
      if (!leftOut) onClose();
    } catch (error) {
      setState({ error });
    }
  };
  return (
    <Dialog title={t.controls.exportTitle} onClose={onClose}>
      <p>{t.controls.exportText}</p>
      {state.leftOut && (
        <Notice tone="warn" role="alert">
          {say(state.leftOut)}
        </Notice>
      )}
      <Failure error={state.error} />
      <div className="actions">
        <Button kind="primary" icon={Download} busy={state.busy} onClick={() => void download()}>
          {t.controls.download}
        </Button>
      </div>
    </Dialog>
  );
}

function save(html: string, name: string): void {
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // Safari reads the file only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
