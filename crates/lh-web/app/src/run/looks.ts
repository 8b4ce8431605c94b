import {
  Ban,
  Bot,
  Check,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CircleMinus,
  CirclePause,
  CircleX,
  Eye,
  FileSearch,
  FileWarning,
  Flag,
  Hand,
  Hourglass,
  Gauge,
  Info,
  ListPlus,
  LoaderCircle,
  MessageSquare,
  Play,
  Route,
  Shield,
  Square,
  Star,
  TrendingDown,
  Undo2,
  Wrench,
  X,
  Zap,
  type LucideIcon,
} from "lucide-react";

import type { Basis, Moment, RoundRow, RunRow, Standing, Tally, Verdict } from "../api/generated";
import type { Words } from "../i18n/en";
import type { Look } from "../ui/tone";

type ShownStatus = keyof Words["status"];
export type ShownStanding = keyof Words["standing"];
type ShownOutcome = keyof Words["outcome"];

export const statusLooks: Record<ShownStatus, Look> = {
  running: { tone: "live", icon: LoaderCircle, spin: true },
  waiting: { tone: "live", icon: Hourglass },
  needs_you: { tone: "warn", icon: Hand },
  complete: { tone: "good", icon: CircleCheck },
  incomplete: { tone: "idle", icon: CircleDashed },
  blocked: { tone: "warn", icon: Ban },
  failed: { tone: "bad", icon: CircleX },
  cancelled: { tone: "idle", icon: CirclePause },
  crashed: { tone: "bad", icon: Zap },
  unreadable: { tone: "idle", icon: FileWarning },
};

export const standingLooks: Record<ShownStanding, Look> = {
  verified: { tone: "good", icon: Check },
  judged: { tone: "good", icon: Eye, hollow: true },
  failed: { tone: "bad", icon: X },
  regressed: { tone: "warn", icon: TrendingDown },
  open: { tone: "idle", icon: CircleDashed },
  retired: { tone: "idle", icon: CircleMinus, hollow: true },
};

export const verdictLooks: Record<Verdict, Look> = {
  pass: { tone: "good", icon: Check },
  fail: { tone: "bad", icon: X },
  unknown: { tone: "idle", icon: CircleHelp },
};

/** A suite that is red only for what failed before the run. That is no failure of the run's. */
export const asBeforeLook: Look = { tone: "idle", icon: CircleMinus };

export const outcomeLooks: Record<ShownOutcome, Look> = {
  accepted: statusLooks.complete,
  unverified: { tone: "warn", icon: CircleDashed },
  rolled_back: { tone: "bad", icon: Undo2 },
  undone: { tone: "idle", icon: Undo2 },
  working: statusLooks.running,
  unfinished: statusLooks.cancelled,
};

const momentIcons: Partial<Record<string, LucideIcon>> = {
  resume: Play,
  message: MessageSquare,
  requirement: ListPlus,
  plan: Route,
  episode: Bot,
  green: Check,
  red: X,
  measurement: Gauge,
  regression: TrendingDown,
  repair: Wrench,
  finding: FileSearch,
  audit: Shield,
  verified: Check,
  unverified: CircleDashed,
  score: Star,
  issue: CircleAlert,
  checkpoint: Flag,
  rollback: Undo2,
  wait: Hourglass,
  gate: Hand,
  contract_gate: Hand,
  end: Square,
};

export const momentLook = ({ kind, tone }: Moment): Look =>
  kind === "judged" ? standingLooks.judged : { tone, icon: momentIcons[kind] ?? Info };

export const shownStatus = (run: RunRow): ShownStatus => (run.needs_you ? "needs_you" : run.status);

/** A pass that no check proves is never drawn like one that a check does. */
export const shownStanding = (status: Standing, basis: Basis | null): ShownStanding =>
  status === "verified" && basis === "judgement" ? "judged" : status;

/** How many requirements stand in each way, in the order in which they are drawn. */
export const shares = ({ total, verified, judged, failed, regressed }: Tally) => ({
  verified: verified - judged,
  judged,
  regressed,
  failed,
  open: total - verified - failed - regressed,
});

export const shownOutcome = (round: RoundRow, working: boolean): ShownOutcome =>
  round.undone && round.outcome !== "rolled_back"
    ? "undone"
    : (round.outcome ?? (working ? "working" : "unfinished"));
