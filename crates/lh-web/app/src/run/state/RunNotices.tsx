import { useLocale } from "../../i18n";
import { Notice } from "../../ui/Notice";
import { Prose } from "../../ui/Prose";
import { Warnings } from "../../ui/Warnings";
import { useRun } from "../context";

/** What the user must know of where a run works, and of how it was set up. */
export function RunNotices() {
  const words = useLocale().t.state;
  const { run } = useRun();
  return (
    <>
      {run.workspace_gone && (
        <Notice tone="warn">
          <Prose text={words.workspaceGone(run.workspace)} />
        </Notice>
      )}
      {run.checkout && (
        <Notice tone="idle">
          <Prose text={words.inCheckout(run.checkout)} />
        </Notice>
      )}
      <Warnings warnings={run.warnings} />
    </>
  );
}
