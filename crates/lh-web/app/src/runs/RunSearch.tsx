import { Search, SearchX } from "lucide-react";
import { useRef, useState } from "react";

import type { RunRow } from "../api/generated";
import { useGet } from "../api/hooks";
import { useLocale } from "../i18n";
import { useNow, useSettled, useShortcut } from "../lib/hooks";
import { shownStatus } from "../run/looks";
import { Button } from "../ui/Button";
import { LongList } from "../ui/LongList";
import { Placeholder } from "../ui/Placeholder";
import { Segments } from "../ui/Segments";
import { RunLine } from "./RunLine";

const filters = {
  all: () => true,
  attention: (run: RunRow) => run.needs_you || run.status === "failed" || run.status === "crashed",
  live: (run: RunRow) => run.live && !run.needs_you,
  complete: (run: RunRow) => run.status === "complete",
};
type Filter = keyof typeof filters;

/** The runs that match a search and a filter. */
export function RunSearch({ runs }: { runs: RunRow[] }) {
  const { t } = useLocale();
  const now = useNow(30_000);
  const [query, setQuery] = useState("");
  const [filter, setFilter] = useState<Filter>("all");
  const input = useRef<HTMLInputElement>(null);
  useShortcut("/", () => input.current?.focus());

  const words = query.toLowerCase().split(/\s+/);
  // A line holds only the start of its task, so the server looks through the rest, and the messages.
  const asked = useSettled(words.join(" ").trim(), 150);
  const { data: said } = useGet<Record<string, string[]>>(
    asked ? `/api/search?words=${encodeURIComponent(asked)}` : null,
    { keepPreviousData: true, refreshInterval: 5000 },
  );
  const found = runs.filter((run) => {
    const text = [run.task, run.id, run.workspace, t.status[shownStatus(run)]].join(" ").toLowerCase();
    return words.every(
      (word) => text.includes(word) || said?.[run.id]?.some((known) => known.includes(word)),
    );
  });
  const shown = found.filter(filters[filter]);
  const options = (Object.keys(filters) as Filter[]).map((value) => ({
    value,
    label: `${t.runs.filters[value]} ${found.filter(filters[value]).length}`,
  }));
  const clear = () => {
    setQuery("");
    setFilter("all");
  };

  return (
    <>
      <div className="row">
        <div className="search">
          <Search aria-hidden />
          <input
            ref={input}
            className="input"
            type="search"
            aria-label={t.runs.search}
            aria-keyshortcuts="/"
            placeholder={t.runs.search}
            value={query}
            onChange={(event) => setQuery(event.target.value)}
          />
        </div>
        <Segments label={t.runs.filter} options={options} value={filter} onChange={setFilter} />
      </div>
      {shown.length === 0 ? (
        <Placeholder icon={SearchX} title={t.runs.noMatch} text={t.runs.noMatchText}>
          <Button onClick={clear}>{t.runs.clear}</Button>
        </Placeholder>
      ) : (
        <div className="card run-list">
          <LongList items={shown} keyOf={(run) => run.id} rowHeight={67}>
            {(run) => <RunLine run={run} now={now} />}
          </LongList>
        </div>
      )}
    </>
  );
}
