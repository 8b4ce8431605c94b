import { Bot, Gauge, History, OctagonX, Play, RotateCcw, Square } from "lucide-react";
import { useState } from "react";

import { exported } from "../../api/exported";
import { useAction, useMeta } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { useNow } from "../../lib/hooks";
import { Armed } from "../../ui/Armed";
import { Button } from "../../ui/Button";
import { Failure } from "../../ui/Failure";
import { useRun } from "../context";
import { AgentsDialog } from "./AgentsDialog";
import { BudgetDialog } from "./BudgetDialog";
import { ExportButton } from "./ExportButton";
import { OrderDialog } from "./OrderDialog";
import { RollbackDialog } from "./RollbackDialog";

/** How long a run gets to obey a stop before force is offered. */
const GRACE = 10_000;

/** The controls that the run's present state allows. */
export function RunActions() {
  const { t } = useLocale();
  const { capabilities } = useMeta();
  const { run, path, canSteer, canResume, canReuse } = useRun();
  const { busy, error, send } = useAction();
  const [dialog, setDialog] = useState<"agents" | "budgets" | "restart" | "rollback" | null>(null);
  const close = () => setDialog(null);
  const ask = (route: string) => () => void send(path(route), {});
  return (
    <>
      <Armed meaning={`${run.live} ${canSteer}`} className="row">
        {!exported && <ExportButton />}
        {canSteer && (
          <Button icon={Gauge} onClick={() => setDialog("budgets")}>
            {t.controls.budgets}
          </Button>
        )}
        {/* Even a run that has ended can hang, while its reply is written. */}
        {run.live && capabilities.run_control && (
          <Stop busy={busy} onStop={ask("stop")} onForce={ask("abort")} />
        )}
        {canResume && run.can_roll_back && (
          <Button icon={History} onClick={() => setDialog("rollback")}>
            {t.controls.rollBack}
          </Button>
        )}
        {canReuse && capabilities.create_run && (
          <Button icon={RotateCcw} onClick={() => setDialog("restart")}>
            {t.controls.restart}
          </Button>
        )}
        {canResume && run.status !== "complete" && (
          <Button icon={Bot} onClick={() => setDialog("agents")}>
            {t.controls.agents}
          </Button>
        )}
        {canResume && run.status !== "complete" && !run.gate && (
          <Button kind="primary" icon={Play} busy={busy} onClick={ask("resume")}>
            {t.controls.resume}
          </Button>
        )}
      </Armed>
      <Failure error={error} />
      {dialog === "agents" && <AgentsDialog onClose={close} />}
      {dialog === "budgets" && <BudgetDialog onClose={close} />}
      {dialog === "restart" && (
        <OrderDialog
          title={t.controls.restartTitle}
          submit={t.controls.restart}
          route="resume"
          body={{ mode: "retry" }}
          onClose={close}
        >
          <p>{t.controls.restartText}</p>
        </OrderDialog>
      )}
      {dialog === "rollback" && <RollbackDialog round={Math.max(0, run.rounds_run - 1)} onClose={close} />}
    </>
  );
}

function Stop({ busy, onStop, onForce }: { busy: boolean; onStop: () => void; onForce: () => void }) {
  const { t } = useLocale();
  const since = useRun().run.stopping_since;
  const now = useNow(1000);
  const ignored = since !== null && now - since > GRACE;
  return ignored ? (
    <Button kind="danger" icon={OctagonX} busy={busy} onClick={onForce}>
      {t.controls.force}
    </Button>
  ) : (
    <Button icon={Square} busy={busy || since !== null} onClick={onStop}>
      {t.controls.stop}
    </Button>
  );
}
