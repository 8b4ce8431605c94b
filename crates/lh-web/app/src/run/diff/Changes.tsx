import { useEffect, useMemo, useRef, useState } from "react";

import type { Diff } from "../../api/generated";
import { useGet } from "../../api/hooks";
import { useLocale } from "../../i18n";
import { Card } from "../../ui/Card";
import { Fetched } from "../../ui/Failure";
import { Notice } from "../../ui/Notice";
import { SearchBox, matcher } from "../../ui/SearchBox";
import { useFirst } from "../../ui/useFirst";
import { useRun } from "../context";
import { FileView } from "./FileView";

/** So many files start open. The rest would make the page too long to scan. */
const OPEN_FILES = 8;

/** The difference between two snapshots of the workspace. */
export function Changes({ title, path }: { title: string; path: string }) {
  const { t, say } = useLocale();
  const { live } = useRun().run;
  const diff = useGet<Diff>(path);
  // A run that dies writes nothing, and yet its executor's work shows from then on.
  const { mutate } = diff;
  const wasLive = useRef(live);
  useEffect(() => {
    if (wasLive.current !== live) void mutate();
    wasLive.current = live;
  }, [live, mutate]);
  const count = diff.data?.files.length ?? 0;
  return (
    <Card title={title} aside={count > 0 && <span className="label">{t.diff.files(count)}</span>}>
      <Fetched from={diff}>
        {(loaded) => (
          <>
            {loaded.caveat && <Notice tone="idle">{say(loaded.caveat)}</Notice>}
            {count > 0 ? <Files diff={loaded} /> : !loaded.caveat && <p className="muted">{t.diff.none}</p>}
          </>
        )}
      </Fetched>
    </Card>
  );
}

function Files({ diff }: { diff: Diff }) {
  const { t } = useLocale();
  const { path } = useRun();
  const [query, setQuery] = useState("");
  const found = useMemo(() => {
    const matches = matcher(query);
    return [...diff.files.entries()].filter(([, file]) => matches(`${file.path} ${file.moved_from ?? ""}`));
  }, [diff, query]);
  const [shown, more] = useFirst(found, 100);
  const between = (diff.between ?? []).map(encodeURIComponent).join("/");
  return (
    <div className="stack tight">
      {(diff.files.length > OPEN_FILES || query) && (
        <div className="row">
          <SearchBox label={t.diff.search} value={query} onChange={setQuery} />
        </div>
      )}
      {shown.map(([index, file]) => (
        <FileView
          key={file.path}
          file={file}
          source={path(`changes/${between}/${index}`)}
          startOpen={index < OPEN_FILES && file.lines !== null}
        />
      ))}
      {found.length === 0 && <p className="muted">{t.diff.noMatch}</p>}
      {more}
    </div>
  );
}
