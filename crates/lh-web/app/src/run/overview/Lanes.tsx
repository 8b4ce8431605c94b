import { GitMerge } from "lucide-react";
import { use } from "react";

import type { Lane } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Prose } from "../../ui/Prose";
import { Activities } from "../activity/Activities";
import { FeedContext, useRun } from "../context";
import { statusLooks } from "../looks";

/** The steps that work ahead of their turn, each in a checkout of its own. */
export function Lanes() {
  const { t } = useLocale();
  const { lanes } = useRun().run;
  if (lanes.length === 0) return null;
  return (
    <Card title={t.lanes.title}>
      <ul className="plain stack" aria-label={t.lanes.title}>
        {lanes.map((lane) => (
          <Row key={lane.episode} lane={lane} />
        ))}
      </ul>
      <p className="muted small">{t.lanes.note}</p>
    </Card>
  );
}

function Row({ lane }: { lane: Lane }) {
  const { t } = useLocale();
  const isLive = useRun().working && lane.working;
  const items = use(FeedContext)[lane.episode]?.items ?? [];
  const lastCall = items.findLastIndex((activity) => activity.type === "tool_call");
  return (
    <li>
      {isLive ? (
        <Badge look={statusLooks.running}>{t.lanes.working(lane.number)}</Badge>
      ) : (
        <Badge look={{ tone: "idle", icon: GitMerge }}>{lane.working ? t.lanes.cutOff : t.lanes.finished}</Badge>
      )}{" "}
      <Prose text={lane.goal} />
      {isLive && items.length > 0 && <Activities live items={items.slice(lastCall)} />}
    </li>
  );
}
