import { Unplug, Undo2 } from "lucide-react";

import { exported } from "../../api/exported";
import type { RunView } from "../../api/generated";
import type { Locale } from "../../i18n";
import type { Look } from "../../ui/tone";
import { hasLaneAtWork } from "../context";
import { statusLooks } from "../looks";

interface Description {
  look: Look;
  title: string;
  text: string | null;
  /** The goal of the step that is under way. */
  step?: string;
  /** What the run waits for. */
  check?: string;
}

/** A run's state in plain words. `toReview` is the length of its review list, once that is known. */
export function describe(
  run: RunView,
  working: boolean,
  toReview: number | undefined,
  { t, f, say }: Locale,
): Description {
  const words = t.state;
  const why = run.why && say(run.why);
  const look = statusLooks[run.status];
  if (run.live && run.stopping_since !== null)
    return { look: statusLooks.waiting, title: words.stopping, text: words.stoppingText };
  if (run.gate) {
    const text = run.status === "cancelled" ? words.stoppedAtGate : null;
    return { look: statusLooks.needs_you, title: t.gate.title[run.gate.ask.type], text };
  }

  switch (run.status) {
    case "running":
    case "waiting": {
      if (!working) {
        return {
          look: { tone: "idle", icon: Unplug },
          title: exported ? words.exportedLive : words.unknown,
          text: words.unknownText(f.date(run.updated_at)),
        };
      }
      if (run.awaiting)
        return {
          look,
          title: words.awaiting,
          text: words.awaitingText(f.date(run.awaiting.since), f.date(run.awaiting.deadline)),
          check: run.awaiting.check,
        };
      if (run.wait)
        return {
          look,
          title: words.waiting,
          text: `${words.waitingText(run.wait.backend, f.date(run.wait.until))}\n${run.wait.message}`,
        };
      const between = hasLaneAtWork(run) ? t.lanes.waiting : words.between;
      const doing = run.running ? say(run.running.doing) : between;
      const step = run.rounds.items.findLast((round) => round.outcome === null);
      return { look, title: doing, text: words.notNeeded, step: step?.goal };
    }
    case "complete": {
      const left = toReview === undefined ? null : toReview > 0 ? words.toReview(toReview) : words.notNeeded;
      return { look, title: words.complete, text: working && run.running ? say(run.running.doing) : left };
    }
    case "cancelled":
      return { look, title: words.cancelled, text: words.cancelledText };
    case "crashed":
      return { look, title: why ?? t.status.crashed, text: words.crashedText };
    case "incomplete":
    case "blocked":
    case "failed":
    case "unreadable":
      if (run.reason_code === "rolled_back")
        return { look: { tone: "idle", icon: Undo2 }, title: words.rolledBack, text: words.rolledBackText };
      return { look, title: t.status[run.status], text: why };
  }
}
