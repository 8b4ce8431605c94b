import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Clamp } from "../../ui/Clamp";
import { Prose } from "../../ui/Prose";
import { useRun } from "../context";
import { Composer } from "../controls/Composer";

/** The goal and the messages that amend it, word for word. */
export function Conversation() {
  const { t, say } = useLocale();
  const words = t.conversation;
  const { run, canSteer, canResume } = useRun();
  const said = [
    { label: words.goal, text: run.goal },
    ...run.messages.map(({ text, answers }) => ({
      label: answers === null ? words.message : words.answered(say(answers)),
      text,
    })),
    ...run.queued_messages.map((text) => ({ label: words.queued, text })),
  ];
  return (
    <Card title={words.title}>
      <ol className="plain stack tight">
        {said.map(({ label, text }, index) => (
          <li key={index} className="said">
            <p className="label one-line" title={label}>
              <Prose text={label} />
            </p>
            <Clamp height={126}>
              <p className="verbatim">{text}</p>
            </Clamp>
          </li>
        ))}
      </ol>
      {/* At a gate a message would be taken for the answer, which has its own form. */}
      {(canSteer || canResume) && !run.gate && <Composer />}
    </Card>
  );
}
