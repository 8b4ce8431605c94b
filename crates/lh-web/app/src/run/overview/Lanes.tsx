import { GitMerge } from "lucide-react";
import { use } from "react";

import type { Lane } from "../../api/generated";
import { useLocale } from "../../i18n";
import { useNow } from "../../lib/hooks";
import { LookIcon } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Prose } from "../../ui/Prose";
import type { Look } from "../../ui/tone";
import { Activities } from "../activity/Activities";
import { FeedContext, useRun } from "../context";
import { statusLooks } from "../looks";

const READY: Look = { tone: "idle", icon: GitMerge };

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

function Row({ lane: { number, episode, goal, working_since: since } }: { lane: Lane }) {
  const { t, f } = useLocale();
  const now = useNow(1000);
  const isLive = useRun().working && since !== null;
  const items = use(FeedContext)[episode]?.items ?? [];
  const lastCall = items.findLastIndex((activity) => activity.type === "tool_call");
  const [look, doing] = isLive
    ? [statusLooks.running, t.lanes.working(f.duration(now - since))]
    : since === null
      ? [READY, t.lanes.finished]
      : [statusLooks.cancelled, t.lanes.cutOff];
  return (
    <li className="remark">
      <LookIcon look={look} />
      <div className="grow">
        <p>
          <b>{t.lanes.name(number)}</b> <span className="muted small">{doing}</span>
        </p>
        <p className="verbatim">
          <Prose text={goal} />
        </p>
        {isLive && items.length > 0 && <Activities live items={items.slice(lastCall)} />}
      </div>
    </li>
  );
}
