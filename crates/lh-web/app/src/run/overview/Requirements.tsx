import type { Requirement } from "../../api/generated";
import { useAll } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Disclosure } from "../../ui/Disclosure";
import { Facts } from "../../ui/Facts";
import { Failure } from "../../ui/Failure";
import { Notice } from "../../ui/Notice";
import { Prose } from "../../ui/Prose";
import { useFirst } from "../../ui/useFirst";
import { useRun } from "../context";
import { EvidenceView } from "../EvidenceView";
import { shownStanding, standingLooks } from "../looks";

const isFailing = ({ status }: Requirement) => status === "failed" || status === "regressed";

export function Requirements() {
  const { t } = useLocale();
  const { run, path } = useRun();
  const { items, total } = run.requirements;
  const all = useAll<Requirement>(total > items.length ? path("requirements") : null);
  // What is wrong comes first, so that a long contract cannot bury it.
  const sorted = (all.data ?? items).toSorted((a, b) => Number(isFailing(b)) - Number(isFailing(a)));
  const [shown, more] = useFirst(sorted, 50);
  return (
    <Card flush title={t.requirements.title}>
      {total === 0 && <p className="card-body muted">{t.requirements.none}</p>}
      <ul className="plain rows">
        {shown.map((requirement) => (
          <li key={requirement.id}>
            <Disclosure summary={<Line requirement={requirement} />}>
              <Grounds requirement={requirement} />
            </Disclosure>
          </li>
        ))}
      </ul>
      {more}
      <Failure error={all.error} />
    </Card>
  );
}

function Line({ requirement }: { requirement: Requirement }) {
  const { t } = useLocale();
  const standing = shownStanding(requirement.status, requirement.basis);
  return (
    <span className="row-line">
      <span className="tag">{requirement.id}</span>
      <span className={standing === "retired" ? "grow muted" : "grow"}>
        <Prose text={requirement.text} />
        {requirement.interim && <span className="muted small"> · {t.requirements.interim}</span>}
      </span>
      <Badge look={standingLooks[standing]}>{t.standing[standing]}</Badge>
    </span>
  );
}

/** Why a requirement stands as it does. */
function Grounds({ requirement }: { requirement: Requirement }) {
  const { t, say } = useLocale();
  const words = t.requirements;
  const { check, evidence, basis, grounds } = requirement;
  // What its check showed of other files, such as undone work, says nothing of these.
  const reading = check?.lapsed ? undefined : check?.evidence;
  const ids = new Set([evidence?.id, reading?.id].filter((id) => id !== undefined));
  return (
    <>
      {basis === "judgement" && grounds && <Notice tone="warn">{words.judged(say(grounds))}</Notice>}
      {basis === "check" && <p className="muted">{words.checked}</p>}
      {requirement.lapsed && <p className="muted">{words.lapsed}</p>}
      <Facts
        facts={[
          [words.source, requirement.source && <q>{requirement.source}</q>],
          [words.dependsOn, t.common.list(requirement.depends_on)],
          [words.check, check && <code className="verbatim">{check.command}</code>],
        ]}
      />
      {[...ids].map((id) => (
        <EvidenceView key={id} id={id} />
      ))}
      {ids.size === 0 && <p className="muted">{words.noEvidence}</p>}
    </>
  );
}
