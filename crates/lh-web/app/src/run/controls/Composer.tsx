import { SendHorizontal } from "lucide-react";

import { useAction } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { useDraft } from "../../lib/hooks";
import { Armed } from "../../ui/Armed";
import { Button } from "../../ui/Button";
import { Failure } from "../../ui/Failure";
import { TextArea } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { useRun } from "../context";

/** Steers a live run, or follows up on one that has ended. */
export function Composer() {
  const words = useLocale().t.conversation;
  const { run, path } = useRun();
  const { busy, error, send } = useAction();
  const [text, setText] = useDraft(`message.${run.id}`);
  const empty = text.trim() === "";
  const submit = async () => {
    if (empty) return;
    const sent = run.live
      ? send(path("instructions"), { instructions: text })
      : send(path("resume"), { message: text });
    if (await sent) setText("");
  };
  return (
    <Form className="stack tight composer" onSubmit={submit}>
      <TextArea
        label={run.live ? words.steer : words.followUp}
        hint={run.live ? words.steerHint : words.followUpHint}
        readOnly={busy}
        value={text}
        onChange={setText}
      />
      <Failure error={error} />
      <Armed meaning={String(run.live)} className="actions">
        <Button
          type="submit"
          kind={empty ? undefined : "primary"}
          icon={SendHorizontal}
          busy={busy}
          disabled={empty}
        >
          {run.live ? words.send : words.sendAndResume}
        </Button>
      </Armed>
    </Form>
  );
}
