import { CircleAlert, CircleCheck, ShieldCheck } from "lucide-react";

import type { Issue } from "../api/generated";
import { useAll } from "../api/hooks";
import { useLocale } from "../i18n";
import { links } from "../shell/route";
import { Badge } from "../ui/Badge";
import { Card } from "../ui/Card";
import { Disclosure } from "../ui/Disclosure";
import { Fetched } from "../ui/Failure";
import { Placeholder } from "../ui/Placeholder";
import { Prose } from "../ui/Prose";
import type { Look } from "../ui/tone";
import { useFirst } from "../ui/useFirst";
import { useRun } from "./context";

const OPEN: Look = { tone: "bad", icon: CircleAlert };
const CLOSED: Look = { tone: "good", icon: CircleCheck };

/** The issue ledger, with what is still open first. */
export function Issues() {
  const { t } = useLocale();
  const issues = useAll<Issue>(useRun().path("issues"));
  return (
    <Fetched from={issues} rows={3}>
      {(all) =>
        all.length > 0 ? (
          <Ledger issues={all} />
        ) : (
          <Placeholder icon={ShieldCheck} title={t.issues.none} text={t.issues.noneText} />
        )
      }
    </Fetched>
  );
}

function Ledger({ issues }: { issues: Issue[] }) {
  const { t } = useLocale();
  const [shown, more] = useFirst(
    issues.toSorted((a, b) => Number(b.open) - Number(a.open)),
    100,
  );
  return (
    <Card flush title={t.issues.title}>
      <ul className="plain rows">
        {shown.map((issue) => (
          <li key={issue.id}>
            <IssueRow issue={issue} />
          </li>
        ))}
      </ul>
      {more}
    </Card>
  );
}

function IssueRow({ issue }: { issue: Issue }) {
  const { t, say } = useLocale();
  const { run } = useRun();
  const reopened = issue.history.filter(
    (turn, index) => turn.open && issue.history[index - 1]?.open === false,
  ).length;
  const summary = (
    <span className="row-line">
      <span className="tag">{issue.id}</span>
      <span className="grow">
        <Prose text={say(issue.title)} />
      </span>
      {reopened > 0 && <span className="label">{t.issues.reopened(reopened)}</span>}
      <Badge look={issue.open ? OPEN : CLOSED}>{issue.open ? t.issues.open : t.issues.closed}</Badge>
    </span>
  );
  return (
    <Disclosure summary={summary} startOpen={issue.open}>
      {issue.history.map(({ open, by_rollback: byRollback, evidence }, index) => (
        <div key={index} className="evidence">
          <p className="label">
            {byRollback && `${open ? t.issues.fixUndone : t.issues.fixBack} · `}
            {open ? t.issues.opened : t.issues.closed} ·{" "}
            <a href={links.round(run.id, evidence.round)}>{t.common.round(evidence.round)}</a>
          </p>
          <p className="verbatim">
            <Prose text={evidence.summary} />
          </p>
        </div>
      ))}
    </Disclosure>
  );
}
