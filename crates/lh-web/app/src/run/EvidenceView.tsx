import type { Evidence } from "../api/generated";
import { useGet } from "../api/hooks";
import { useLocale } from "../i18n";
import { links } from "../shell/route";
import { Disclosure } from "../ui/Disclosure";
import { Fetched } from "../ui/Failure";
import { Output } from "../ui/Output";
import { Prose } from "../ui/Prose";
import { useRun } from "./context";

/** One observation: who made it, when, and what they saw. */
export function EvidenceView({ id }: { id: number }) {
  const { t, f } = useLocale();
  const { run, path } = useRun();
  const evidence = useGet<Evidence>(path(`evidence/${id}`), { revalidateIfStale: false });
  return (
    <Fetched from={evidence}>
      {({ source, round, at, summary, output }) => (
        <div className="evidence">
          <p className="label">
            {source.type === "check" ? t.evidence.byCheck(source.check) : t.evidence.byAudit}
            {" · "}
            <a href={links.round(run.id, round)}>{t.common.round(round)}</a> · {f.date(at)}
          </p>
          <p className="verbatim">
            <Prose text={summary} />
          </p>
          {source.type === "audit" ? (
            <Disclosure className="muted small" summary={t.evidence.wholeReply}>
              <Output text={output} />
            </Disclosure>
          ) : (
            <CheckOutput text={output} />
          )}
        </div>
      )}
    </Fetched>
  );
}

function CheckOutput({ text }: { text: string }) {
  const { t } = useLocale();
  return text.trim() ? <Output text={text} /> : <p className="muted small">{t.evidence.silent}</p>;
}

/** Only what a check printed, for a place that already says which check it was. */
export function EvidenceOutput({ id }: { id: number }) {
  const evidence = useGet<Evidence>(useRun().path(`evidence/${id}`), { revalidateIfStale: false });
  return <Fetched from={evidence}>{({ output }) => <CheckOutput text={output} />}</Fetched>;
}
