import { exported } from "../../api/exported";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Clamp } from "../../ui/Clamp";
import { Failure } from "../../ui/Failure";
import { Markdown } from "../../ui/Markdown";
import { LiveFeed } from "../activity/LiveFeed";
import { hasLaneAtWork, useRun } from "../context";
import { PullRequestCard } from "../handover/PullRequestCard";
import { ReviewList } from "../handover/ReviewList";
import { useHandover } from "../handover/useHandover";
import { Assumptions } from "./Assumptions";
import { Checks, Rubric } from "./Checks";
import { Conversation } from "./Conversation";
import { Curve } from "./Curve";
import { Grid } from "./Grid";
import { Lanes } from "./Lanes";
import { LatestRounds } from "./LatestRounds";
import { LiveScreen } from "./LiveScreen";
import { Queue } from "./Queue";
import { Requirements } from "./Requirements";

export function Overview() {
  const { t, say } = useLocale();
  const { run, working } = useRun();
  const { data: handover, error, mutate } = useHandover();
  const isIdle = run.gate !== null || run.wait !== null || run.awaiting !== null;
  const isInLanes = run.running === null && hasLaneAtWork(run);
  return (
    <div className="columns">
      <div className="stack">
        {run.reply && (
          <Card title={t.conversation.reply}>
            <Clamp height={220}>
              <Markdown text={run.reply} />
            </Clamp>
          </Card>
        )}
        {run.has_virtual_screen && !exported && <LiveScreen />}
        <Assumptions />
        {!handover && <Failure error={error} />}
        {handover && handover.review.length > 0 && <ReviewList remarks={handover.review} />}
        {run.score && <Curve score={run.score} />}
        <Lanes />
        <Requirements />
        {run.rounds_run > 0 && <Grid />}
        {run.checks.length > 0 && <Checks />}
        {run.rubric.length > 0 && <Rubric />}
        {handover?.pull_request && (
          <PullRequestCard request={handover.pull_request} onMade={() => mutate()} />
        )}
      </div>
      <div className="stack">
        {working && !isIdle && !isInLanes && (
          <Card
            title={t.activity.title}
            aside={
              run.running && (
                <span className="label">{[run.running.role, run.running.backend].map(say).join(" · ")}</span>
              )
            }
          >
            <LiveFeed steady episode={run.running?.episode} />
          </Card>
        )}
        <Queue />
        <Conversation />
        {run.rounds_run > 0 && <LatestRounds />}
      </div>
    </div>
  );
}
