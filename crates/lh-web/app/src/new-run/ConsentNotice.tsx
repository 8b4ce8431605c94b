import type { Consent, ConsentRequest } from "../api/generated";
import { useAction } from "../api/hooks";
import { useLocale } from "../i18n";
import { Armed } from "../ui/Armed";
import { Button } from "../ui/Button";
import { Failure } from "../ui/Failure";
import { Notice } from "../ui/Notice";

interface Props {
  workspace: string;
  request: ConsentRequest;
  onAnswered: () => Promise<unknown>;
}

/** What a config that came with the repository asks for. No run starts there until it is accepted. */
export function ConsentNotice({ workspace, request: { file, demands, digest }, onAnswered }: Props) {
  const words = useLocale().t.form;
  const { busy, error, send } = useAction();
  const accept = async () => {
    await send("/api/consent", { workspace, digest } satisfies Consent);
    await onAnswered();
  };
  return (
    <Notice tone="warn" role="status">
      <div className="stack tight">
        <p>{words.consent(file)}</p>
        <ul className="plain stack tight">
          {demands.map((demand) => (
            <li key={demand}>
              <code className="verbatim">{demand}</code>
            </li>
          ))}
        </ul>
        <Failure error={error} />
        <Armed meaning={digest}>
          <Button busy={busy} onClick={() => void accept()}>
            {words.accept}
          </Button>
        </Armed>
      </div>
    </Notice>
  );
}
