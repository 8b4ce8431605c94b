import { useLocale } from "../../i18n";
import { Notice } from "../../ui/Notice";
import { Prose } from "../../ui/Prose";
import { Warnings } from "../../ui/Warnings";
import { Command } from "../Command";
import { useRun } from "../context";

/** What the user must know of where a run works, and of how it was set up. */
export function RunNotices() {
  const words = useLocale().t.state;
  const { run, canResume } = useRun();
  return (
    <>
      {run.workspace_gone && (
        <Notice tone="warn">
          <Prose text={words.workspaceGone(run.workspace)} />
        </Notice>
      )}
      {run.checkout && (
        <Notice tone="idle">
          <p>
            <Prose text={run.checkout_gone ? words.checkoutGone : words.inCheckout(run.checkout)} />
          </p>
          {canResume && run.tally.verified > 0 && (
            <p>
              {words.toMerge} <Command text={`lh-harness merge ${run.name}`} />
            </p>
          )}
        </Notice>
      )}
      <Warnings warnings={run.warnings} />
    </>
  );
}
