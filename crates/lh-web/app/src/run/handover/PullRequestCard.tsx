import { GitBranch } from "lucide-react";
import { useState } from "react";

import { ApiError } from "../../api/client";
import type { NewBranch, PullRequest } from "../../api/generated";
import { useAction } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { Clamp } from "../../ui/Clamp";
import { Failure } from "../../ui/Failure";
import { Checkbox, Input } from "../../ui/Field";
import { Form } from "../../ui/Form";
import { Markdown } from "../../ui/Markdown";
import { Notice } from "../../ui/Notice";
import { PathList } from "../../ui/PathList";
import { Prose } from "../../ui/Prose";
import { Command } from "../Command";
import { useRun } from "../context";

interface Props {
  request: PullRequest;
  onMade: () => Promise<unknown>;
}

export function PullRequestCard({ request, onMade }: Props) {
  const { t } = useLocale();
  const { canReuse } = useRun();
  return (
    <Card title={t.handover.pullRequest}>
      <div className="said stack tight">
        <h3>{request.title}</h3>
        <Clamp height={220}>
          <Markdown text={request.body} />
        </Clamp>
      </div>
      {canReuse && <BranchForm request={request} onMade={onMade} />}
    </Card>
  );
}

function BranchForm({ request: { title, branches, left_out: leftOut, withheld }, onMade }: Props) {
  const { t } = useLocale();
  const words = t.handover;
  const { run, path } = useRun();
  const [name, setName] = useState(branches[0] ?? (slug(title) || run.id));
  const [withMine, setWithMine] = useState(false);
  const [made, setMade] = useState<string | null>(null);
  const { busy, error, send } = useAction();
  const isMixed = error instanceof ApiError && error.problem.hint?.includes("--with-mine") === true;
  const isMade = branches.includes(name.trim());
  const submit = async () => {
    setMade(null);
    if (!(await send(path("branch"), { name, with_mine: withMine } satisfies NewBranch))) return;
    await onMade();
    setMade(name.trim());
  };
  return (
    <Form className="stack tight" onSubmit={submit}>
      <Input label={words.branch} hint={words.branchHint} code required value={name} onChange={setName} />
      <Failure error={error} />
      {(isMixed || withMine) && <Checkbox label={words.withMine} checked={withMine} onChange={setWithMine} />}
      {made !== null && (
        <Notice tone={leftOut.length + withheld.length > 0 ? "warn" : "idle"} role="status">
          <p className="verbatim">
            <Prose text={words.made(made)} />
          </p>
          {leftOut.length > 0 && <p>{words.leftOut}</p>}
          <PathList paths={leftOut} />
          {withheld.length > 0 && <p>{words.withheld}</p>}
          <PathList paths={withheld} />
        </Notice>
      )}
      {isMade && (
        <p className="muted small">
          {words.toPush}{" "}
          <Command
            text={`lh-harness pr ${run.name} --branch ${quoted(name.trim())}${withMine ? " --with-mine" : ""} --push`}
          />
        </p>
      )}
      <div className="actions">
        <Button type="submit" icon={GitBranch} busy={busy}>
          {isMade ? words.update : words.make}
        </Button>
      </div>
    </Form>
  );
}

/** Git allows much in a branch's name that a shell would act on. */
const quoted = (word: string) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const slug = (title: string) => (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).slice(0, 6).join("-");
