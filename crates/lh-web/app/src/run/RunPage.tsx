import { memo, useMemo } from "react";

import { hasStatus } from "../api/client";
import { exported, leftOut } from "../api/exported";
import { useMeta } from "../api/hooks";
import { useLiveRun } from "../api/useLiveRun";
import { useLocale } from "../i18n";
import { useTitle } from "../lib/hooks";
import { BackLink } from "../shell/BackLink";
import type { Tab } from "../shell/route";
import { FailedPage, Outdated } from "../ui/Failure";
import { Notice } from "../ui/Notice";
import { Loading } from "../ui/Placeholder";
import { Prose } from "../ui/Prose";
import { FeedContext, RunContext, openRun, useRun } from "./context";
import { LastRollback } from "./controls/LastRollback";
import { RunActions } from "./controls/RunActions";
import { shownStatus } from "./looks";
import { RunTabs } from "./RunTabs";
import { Figures } from "./state/Figures";
import { RunNotices } from "./state/RunNotices";
import { StatePanel } from "./state/StatePanel";

interface Place {
  tab: Tab;
  round: number | null;
}

export function RunPage({ id, ...place }: Place & { id: string }) {
  const { t, say } = useLocale();
  const { capabilities, home_run: home } = useMeta();
  const { run, feeds, error } = useLiveRun(id);
  const inTouch = !error && !exported;
  const open = useMemo(() => run && openRun(run, capabilities, inTouch), [run, capabilities, inTouch]);
  useTitle(run ? `${t.status[shownStatus(run)]}: ${run.task}` : id);

  if (!open) {
    return (
      <div className="stack">
        <BackLink />
        {error ? (
          <FailedPage error={error} title={hasStatus(error, 404) ? t.errors.noRun : undefined} />
        ) : (
          <Loading rows={5} />
        )}
      </div>
    );
  }
  // The dashboard that a run serves ends with it, so this is no fault.
  const closed = home === id && !open.run.live && hasStatus(error, "unreachable");
  return (
    <RunContext value={open}>
      <FeedContext value={feeds}>
        <div className="stack">
          {closed ? (
            <Notice tone="idle" role="status">
              <Prose text={t.errors.dashboardClosed} />
            </Notice>
          ) : (
            <Outdated error={error} />
          )}
          {leftOut && <Notice tone="warn">{say(leftOut)}</Notice>}
          <RunBody {...place} />
        </div>
      </FeedContext>
    </RunContext>
  );
}

const RunBody = memo(function RunBody({ tab, round }: Place) {
  const { run } = useRun();
  return (
    <>
      <div className="run-title">
        <div className="grow">
          <BackLink />
          <h1>{run.task}</h1>
        </div>
        <RunActions />
      </div>
      <div className="card summary">
        <StatePanel />
        <Figures />
      </div>
      <LastRollback />
      <RunNotices />
      <RunTabs tab={tab} round={round} />
    </>
  );
});
