import useSWR from "swr";

import { getAll } from "../../api/client";
import type { RoundRow } from "../../api/generated";
import { Failure } from "../../ui/Failure";
import { useRun } from "../context";
import { RoundFilter } from "./RoundFilter";
import { RoundPicker } from "./RoundPicker";
import { RoundView } from "./RoundView";

/** The rounds in time order, and one of them in full: the one asked for, or else the latest. */
export function Rounds({ asked }: { asked: number | null }) {
  const { run, path } = useRun();
  const { offset, items: latest } = run.rounds;
  // The run brings its latest rounds. Those before have ended, and only a rollback changes them.
  const earlier = useSWR<RoundRow[], unknown>(
    offset > 0 ? [path("rounds"), offset, run.rollbacks] : null,
    () => getAll<RoundRow>(path("rounds"), offset),
    { keepPreviousData: true },
  );
  const chosen = Math.min(asked ?? Math.max(run.rounds_run, 1), run.rounds_run + 1);
  return (
    <div className="columns picker-first">
      <div className="stack tight round-side">
        <RoundFilter rounds={[...(earlier.data ?? []), ...latest]}>
          {(found) => <RoundPicker rounds={found} chosen={chosen} />}
        </RoundFilter>
        <Failure error={earlier.error} />
      </div>
      <RoundView key={chosen} index={chosen} />
    </div>
  );
}
