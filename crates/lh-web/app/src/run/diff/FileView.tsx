import { memo, useMemo } from "react";

import type { FileDiff, FileLines } from "../../api/generated";
import { useGet } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Disclosure } from "../../ui/Disclosure";
import { Fetched } from "../../ui/Failure";
import { Output } from "../../ui/Output";
import { useFirst } from "../../ui/useFirst";
import { linesOf, newEndings, withInvisibles } from "./patch";

const SIGNS = { added: "+", removed: "−", context: "", hunk: "" };

interface Props {
  file: FileDiff;
  /** Where to ask for its lines, if it came without them. */
  source: string;
  startOpen: boolean;
}

export const FileView = memo(function FileView({ file, source, startOpen }: Props) {
  const { t, say } = useLocale();
  const { path, change, moved_from: from, note, lines } = file;
  const hunks = lines?.type === "text" ? lines.hunks : "";
  const count = (sign: string) => hunks.split(`\n${sign}`).length - 1;
  const summary = (
    <>
      <code className="grow">{from === null ? path : `${from} → ${path}`}</code>
      {change !== "modified" && <span className="label numeric">{t.diff.change[change]}</span>}
      {hunks && (
        <code className="numeric">
          <span className="toned" data-tone="good">
            +{count("+")}
          </span>{" "}
          <span className="toned" data-tone="bad">
            −{count("-")}
          </span>
        </code>
      )}
    </>
  );
  return (
    <Disclosure className="diff-file" summary={summary} startOpen={startOpen}>
      {note && <p>{say(note)}</p>}
      {lines ? <Content file={file} lines={lines} /> : <OnDemand file={file} source={source} />}
    </Disclosure>
  );
});

function OnDemand({ file, source }: Omit<Props, "startOpen">) {
  const lines = useGet<FileLines>(source, { revalidateIfStale: false, revalidateOnFocus: false });
  return <Fetched from={lines}>{(loaded) => <Content file={file} lines={loaded} />}</Fetched>;
}

function Content({ file: { change, note }, lines }: { file: FileDiff; lines: FileLines }) {
  const { t } = useLocale();
  if (lines.type !== "text") return <p className="muted">{t.diff.hidden[lines.type]}</p>;
  if (lines.hunks) return <Lines hunks={lines.hunks} />;
  const isEmpty = change === "added" || change === "removed";
  return !note && <p className="muted">{isEmpty ? t.diff.empty : t.diff.noLines}</p>;
}

function Lines({ hunks }: { hunks: string }) {
  const { t } = useLocale();
  const lines = useMemo(() => linesOf(withInvisibles(hunks)), [hunks]);
  const endings = useMemo(() => newEndings(hunks), [hunks]);
  const [shown, more] = useFirst(lines ?? [], 300);
  if (!lines) return <Output text={hunks} />;
  return (
    <>
      {endings && <p>{t.diff.endings(endings === "LF" ? "CRLF" : "LF", endings)}</p>}
      <table className="diff-lines">
        <tbody>
          {shown.map(({ kind, before, after, spans }, index) => (
            <tr key={index} className={kind}>
              <td className="number wide-only">{before}</td>
              <td className="number">{after}</td>
              <td className="sign">{SIGNS[kind]}</td>
              <td>
                {spans.map(({ text, changed }, part) => (changed ? <mark key={part}>{text}</mark> : text))}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
