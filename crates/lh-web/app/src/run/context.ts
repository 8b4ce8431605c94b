import { createContext, use } from "react";

import { runPath } from "../api/client";
import type { Capabilities, RunView } from "../api/generated";
import type { Feeds } from "../api/useLiveRun";

interface OpenRun {
  run: RunView;
  /** The address of one of the run's routes. */
  path: (rest: string) => string;
  /** Its process is alive, and the page is in touch with it. Nothing else may look like work. */
  working: boolean;
  /** The user may talk to its live process. */
  canSteer: boolean;
  /** The user may make something of its records: a branch, or a new run like it. */
  canReuse: boolean;
  /** The user may start a process for it again. */
  canResume: boolean;
}

export function openRun(run: RunView, capabilities: Capabilities, inTouch: boolean): OpenRun {
  // A run that has ended keeps its process while the reply is written, but takes no more orders.
  const listens = run.status === "running" || run.status === "waiting" || run.stopping_since !== null;
  const canReuse = !run.live && !run.workspace_gone && capabilities.resume;
  return {
    run,
    path: (rest) => runPath(run.id, rest),
    working: run.live && inTouch,
    canSteer: run.live && listens && capabilities.run_control,
    canReuse,
    canResume: canReuse && !run.checkout_gone,
  };
}

export const hasLaneAtWork = (run: RunView) => run.lanes.some((lane) => lane.working_since !== null);

export const RunContext = createContext<OpenRun | null>(null);

/** Apart from the run, so that a stream of tool calls redraws only what shows them. */
export const FeedContext = createContext<Feeds>({});

export function useRun(): OpenRun {
  const open = use(RunContext);
  if (!open) throw new Error("useRun needs a RunContext above it");
  return open;
}
