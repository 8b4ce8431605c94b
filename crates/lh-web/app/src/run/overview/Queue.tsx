import { Monitor, TriangleAlert } from "lucide-react";

import { useLocale } from "../../i18n";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Clamp } from "../../ui/Clamp";
import { Prose } from "../../ui/Prose";
import { useRun } from "../context";

/** The steps that are planned and have not begun. */
export function Queue() {
  const { t } = useLocale();
  const { total, items } = useRun().run.queue;
  if (total === 0) return null;
  return (
    <Card title={t.queue.title} aside={<span className="label">{t.queue.steps(total)}</span>}>
      <Clamp height={220}>
        <ol className="queue">
          {items.map(({ goal, desktop, irreversible }, index) => (
            <li key={index}>
              <Prose text={goal} />{" "}
              {desktop && <Badge look={{ tone: "idle", icon: Monitor }}>{t.rounds.desktop}</Badge>}{" "}
              {irreversible && (
                <Badge look={{ tone: "warn", icon: TriangleAlert }}>{t.rounds.irreversible}</Badge>
              )}
            </li>
          ))}
        </ol>
        {total > items.length && <p className="muted small">{t.common.andMore(total - items.length)}</p>}
      </Clamp>
      <p className="muted small">{t.queue.note}</p>
    </Card>
  );
}
