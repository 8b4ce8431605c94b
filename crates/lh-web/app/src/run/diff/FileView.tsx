import { memo, useMemo } from "react";

import type { FileDiff } from "../../api/generated";
import { useLocale } from "../../i18n";
import { Disclosure } from "../../ui/Disclosure";
import { Output } from "../../ui/Output";
import { useFirst } from "../../ui/useFirst";
import { linesOf } from "./patch";

const SIGNS = { added: "+", removed: "−", context: "", hunk: "" };

export const FileView = memo(function FileView({
  file: { path, change, moved_from: from, hunks },
  startOpen,
}: {
  file: FileDiff;
  startOpen: boolean;
}) {
  const { t } = useLocale();
  const count = (sign: string) => (hunks ?? "").split(`\n${sign}`).length - 1;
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
      {hunks ? (
        <Lines hunks={hunks} />
      ) : (
        <p className="muted">{hunks === null ? t.diff.hidden : t.diff.noLines}</p>
      )}
    </Disclosure>
  );
});

function Lines({ hunks }: { hunks: string }) {
  const lines = useMemo(() => linesOf(hunks), [hunks]);
  const [shown, more] = useFirst(lines ?? [], 300);
  if (!lines) return <Output text={hunks} />;
  return (
    <>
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
