import type { Handover } from "../../api/generated";
import { useGet } from "../../api/hooks";
import { useRun } from "../context";

/** A service can end while the journal stays as it is. */
const LOOK_AGAIN = 15_000;

/** What a run that no process has leaves for the user. */
export function useHandover() {
  const { run, path } = useRun();
  return useGet<Handover>(run.live ? null : path(`handover?seq=${run.seq}`), { refreshInterval: LOOK_AGAIN });
}
