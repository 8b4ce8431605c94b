import { exported } from "../../api/exported";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Clamp } from "../../ui/Clamp";
import { Markdown } from "../../ui/Markdown";
import { LiveFeed } from "../activity/LiveFeed";
import { useRun } from "../context";
import { Handover } from "../handover/Handover";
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
        {!run.live && <Handover />}
        {run.score && <Curve score={run.score} />}
        <Requirements />
        {run.rounds_run > 0 && <Grid />}
        {run.checks.length > 0 && <Checks />}
        {run.rubric.length > 0 && <Rubric />}
      </div>
      <div className="stack">
        {working && !run.gate && (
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
        <Lanes />
        <Queue />
        <Conversation />
        {run.rounds_run > 0 && <LatestRounds />}
      </div>
    </div>
  );
}
