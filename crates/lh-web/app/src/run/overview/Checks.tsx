import { Shuffle } from "lucide-react";
import type { ReactNode } from "react";

import type { Check, EvidenceRef } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Disclosure } from "../../ui/Disclosure";
import { useRun } from "../context";
import { EvidenceView } from "../EvidenceView";
import { asBeforeLook, verdictLooks } from "../looks";

/** The user's checks, and the project's own tests. */
export function Checks() {
  const { t } = useLocale();
  const { run } = useRun();
  const noteOn = ({ lapsed, as_before: asBefore }: Check) =>
    lapsed ? t.requirements.otherFiles : asBefore && t.requirements.asBefore;
  return (
    <Card flush title={t.requirements.checks}>
      <ul className="plain rows">
        {run.checks.map((check) => (
          <Row key={check.id} evidence={check.evidence} note={noteOn(check)}>
            <span className="tag">{check.id}</span>
            <span className="grow">
              <code>{check.command}</code>
            </span>
            {check.flaky && <Badge look={{ tone: "warn", icon: Shuffle }}>{t.requirements.flaky}</Badge>}
            {check.status === "fail" && check.as_before ? (
              <Badge look={asBeforeLook}>{t.verdict.asBefore}</Badge>
            ) : (
              <Badge look={verdictLooks[check.status]}>{t.verdict[check.status]}</Badge>
            )}
          </Row>
        ))}
      </ul>
    </Card>
  );
}

export function Rubric() {
  const { t } = useLocale();
  const { run } = useRun();
  return (
    <Card flush title={t.requirements.rubric}>
      <ul className="plain rows">
        {run.rubric.map(({ name, score, threshold, evidence }) => (
          <Row key={name} evidence={evidence}>
            <span className="grow">{name}</span>
            <Badge look={verdictLooks[score === null ? "unknown" : score >= threshold ? "pass" : "fail"]}>
              {t.requirements.score(score, threshold)}
            </Badge>
          </Row>
        ))}
      </ul>
    </Card>
  );
}

interface RowProps {
  evidence: EvidenceRef | null;
  note?: string | false;
  children: ReactNode;
}

function Row({ evidence, note, children }: RowProps) {
  const { t } = useLocale();
  return (
    <li>
      <Disclosure summary={<span className="row-line">{children}</span>}>
        {note && <p className="muted">{note}</p>}
        {evidence ? <EvidenceView id={evidence.id} /> : <p className="muted">{t.requirements.noEvidence}</p>}
      </Disclosure>
    </li>
  );
}
