import type { Gate } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Markdown } from "../../ui/Markdown";
import { PathList } from "../../ui/PathList";

/** What a gate asks. */
export function GateText({ gate: { ask, summary, assuming } }: { gate: Gate }) {
  const { t, say } = useLocale();
  switch (ask.type) {
    case "question":
      return (
        <>
          <Markdown text={ask.question} />
          {assuming && <p className="verbatim muted">{say(assuming)}</p>}
        </>
      );
    case "blocked":
      return <Markdown text={ask.reason} />;
    case "outside_writes":
      return <PathList paths={ask.paths} />;
    // What a person approves is shown letter for letter: Markdown could hide a part of it.
    case "step":
      return (
        <>
          <p className="verbatim">{ask.goal}</p>
          {ask.irreversible && <strong>{t.gate.irreversible}</strong>}
        </>
      );
    case "stall":
    case "contract":
    case "completion":
      return <p>{t.gate[ask.type]}</p>;
    case "budget":
    case "other":
      return <p className="verbatim">{say(summary)}</p>;
  }
}
