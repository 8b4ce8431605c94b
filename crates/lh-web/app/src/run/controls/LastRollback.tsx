import { Undo2 } from "lucide-react";
import { useState } from "react";

import { useLocale } from "../../i18n";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { useRun } from "../context";
import { PreviewedOrder, Unrestored } from "./RollbackDialog";

/** What the rollback that the run has ended with could not do, and the way back. */
export function LastRollback() {
  const { t } = useLocale();
  const { run, canResume } = useRun();
  const [undoing, setUndoing] = useState<string | null>(null);
  const last = run.rolled_back;
  return (
    <>
      {last && (
        <Card
          title={t.controls.lastRollback}
          aside={
            canResume && (
              <Button icon={Undo2} onClick={() => setUndoing(last.saved)}>
                {t.controls.undo}
              </Button>
            )
          }
        >
          <div className="stack tight">
            <p>{t.controls.reverted(last.reverted)}</p>
            <Unrestored details={last.unrestored} />
          </div>
        </Card>
      )}
      {undoing !== null && (
        <PreviewedOrder
          title={t.controls.undoTitle}
          submit={t.controls.undo}
          target={{ snapshot: undoing }}
          onClose={() => setUndoing(null)}
        />
      )}
    </>
  );
}
