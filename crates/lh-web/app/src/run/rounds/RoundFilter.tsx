import { useState, type ReactNode } from "react";

import type { RoundRow } from "../../api/generated";
import { useLocale } from "../../i18n";
import type { Words } from "../../i18n/en";
import { SearchBox, matcher } from "../../ui/SearchBox";

type Filter = keyof Words["rounds"]["filters"];

const filters: Record<Filter, (round: RoundRow) => boolean> = {
  all: () => true,
  accepted: (round) => round.outcome === "accepted" && !round.undone,
  unverified: (round) => round.outcome === "unverified" && !round.undone,
  undone: (round) => round.undone,
  regressed: (round) => round.regressed.length > 0,
};

interface Props {
  rounds: RoundRow[];
  children: (found: RoundRow[]) => ReactNode;
}

/** Narrows the rounds by how they ended, and by their number, goal, requirements, regressions or reason. */
export function RoundFilter({ rounds, children }: Props) {
  const { t, say } = useLocale();
  const [query, setQuery] = useState("");
  const [filter, setFilter] = useState<Filter>("all");
  const matches = matcher(query);
  const found = rounds.filter(({ index, goal, requirements, regressed, reason }) =>
    matches([t.common.round(index), goal, ...requirements, ...regressed, say(reason)].join(" ")),
  );
  const shown = found.filter(filters[filter]);
  return (
    <>
      {rounds.length > 1 && (
        <div className="row round-filter">
          <SearchBox label={t.rounds.search} value={query} onChange={setQuery} />
          <select
            className="input"
            aria-label={t.rounds.filter}
            value={filter}
            onChange={(event) => setFilter(event.target.value as Filter)}
          >
            {(Object.keys(filters) as Filter[]).map((name) => (
              <option key={name} value={name}>
                {t.rounds.filters[name]} · {found.filter(filters[name]).length}
              </option>
            ))}
          </select>
        </div>
      )}
      {shown.length === 0 && rounds.length > 0 && <p className="muted">{t.rounds.noMatch}</p>}
      {children(shown)}
    </>
  );
}
