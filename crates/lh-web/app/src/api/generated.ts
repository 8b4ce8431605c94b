// Generated from crates/lh-web/src/view. To update: UPDATE_TYPES=1 cargo test -p lh-web --lib

/**
 * The answer to every control route.
 */
export type Accepted = { ok: boolean, 
/**
 * The run that was acted on, or started.
 */
run: RunName, };

export type Activity = { "type": "text", text: string, } | { "type": "tool_call", id: string, name: string, input: string, } | { "type": "tool_result", id: string, output: string, failed: boolean, } | { "type": "compaction" } | { "type": "retry", reason: string, };

/**
 * A backend, as the form for a new run shows it.
 */
export type AgentStatus = { 
/**
 * Its name, such as `codex`.
 */
id: string, 
/**
 * Whether a run could start with it.
 */
usable: boolean, 
/**
 * How it logs in, or else why it cannot be used. It must hold no secret.
 */
detail: string, 
/**
 * What would make it usable.
 */
hint: string | null, };

/**
 * A setting that would be in force.
 */
export type Applied = { 
/**
 * Its name in a config file.
 */
key: string, 
/**
 * Its value, or those of a list. They must hold no secret.
 */
values: Array<string>, 
/**
 * `default`, `detected`, a flag with its dashes for what the request gave, a variable, or the line of a file.
 */
origin: string, };

export type Ask = { "type": "question", question: string, choices: Array<string>, } | { "type": "blocked", reason: string, } | { "type": "stall" } | { "type": "budget", budget: BudgetKind, } | { "type": "contract" } | { "type": "outside_writes", paths: Array<string>, } | { "type": "step", goal: string, irreversible: boolean, } | { "type": "completion" } | { "type": "other" };

export type Assumption = { question: string, text: string, };

/**
 * A check that the run polls, with no model call.
 */
export type Awaiting = { check: string, since: number, deadline: number, };

export type BackendChoice = { agent?: string, model?: string, reasoning_effort?: string, };

export type Basis = "check" | "judgement";

export type Budget = { max_rounds: number, max_cost_usd: number | null, max_tokens: number | null, max_time: number | null, };

/**
 * New totals. Those that are left out stay.
 */
export type BudgetChange = { max_rounds?: number, max_cost_usd?: number, max_tokens?: number, max_time?: number, };

export type BudgetKind = "rounds" | "cost" | "tokens" | "time";

export type Capabilities = { 
/**
 * New runs, and restarts.
 */
create_run: boolean, 
/**
 * Resuming, following up and rolling back.
 */
resume: boolean, 
/**
 * Messages, answers, budgets and stops.
 */
run_control: boolean, };

export type Check = { id: string, command: string, status: Verdict, 
/**
 * Its evidence is of other files than the present ones.
 */
lapsed: boolean, 
/**
 * It is a suite that is red only for what failed before the run.
 */
as_before: boolean, flaky: boolean, evidence: EvidenceRef | null, };

/**
 * Accepts the config of a workspace, as the form showed it.
 */
export type Consent = { workspace?: string, digest: string, };

/**
 * The settings of a config that came with the repository, and could do harm.
 */
export type ConsentRequest = { 
/**
 * The config.
 */
file: string, 
/**
 * Each setting, with what it can do.
 */
demands: Array<string>, 
/**
 * Stands for all of them, so that a consent is given only for what was shown.
 */
digest: string, };

export type Criterion = { name: string, threshold: number, score: number | null, evidence: EvidenceRef | null, };

export type Detail = { text: Text, 
/**
 * The files or tests that `text` is the heading of.
 */
names: Array<string>, 
/**
 * How many are left out.
 */
more: number, };

export type Diff = { 
/**
 * The two snapshots, if there are any to compare.
 */
between: [string, string] | null, 
/**
 * All that differ.
 */
files: Array<FileDiff>, 
/**
 * Why these may not be all that changed, or may be more.
 */
caveat: Text | null, };

export type Episode = { id: number, 
/**
 * Its answer is an executor's own account.
 */
is_claim: boolean, 
/**
 * Its answer is the reply to the user.
 */
is_reply: boolean, };

export type EpisodeDetail = { prompt: string, reply: string | null, activities: Array<Activity>, };

export type Evidence = { id: number, round: number, at: number, source: Source, summary: string, 
/**
 * The check's output, or the auditor's whole reply.
 */
output: string, };

/**
 * Evidence in short. Its id leads to the whole of it.
 */
export type EvidenceRef = { id: number, round: number, summary: string, };

/**
 * A run as one page.
 */
export type Export = { 
/**
 * The whole HTML file.
 */
page: string, 
/**
 * What did not fit or could not be read, in a sentence. The page says so too.
 */
left_out: Text | null, };

/**
 * One setting.
 */
export type Field = { 
/**
 * Its name in a config file, and in a request.
 */
key: string, 
/**
 * The heading under which it stands.
 */
group: Text, 
/**
 * What it means.
 */
help: Text, 
/**
 * What it takes.
 */
kind: FieldKind, 
/**
 * The words that it takes, if it takes no others.
 */
choices: Array<string>, 
/**
 * What stands for its value, such as `TIME`.
 */
placeholder: string, };

/**
 * What a [`Field`] takes.
 */
export type FieldKind = "one" | "switch" | "many" | "fixed";

export type FileChange = "added" | "modified" | "moved" | "removed";

export type FileDiff = { path: string, change: FileChange, 
/**
 * Where a moved file was.
 */
moved_from: string | null, 
/**
 * What no line shows: its mode, or where it leads.
 */
note: Text | null, 
/**
 * Null if they have to be asked for.
 */
lines: FileLines | null, };

export type FileLines = { "type": "text", hunks: string, } | { "type": "secret" } | { "type": "binary" } | { "type": "too_large" } | { "type": "not_stored" };

export type Gate = { 
/**
 * Names this opening of the gate, so that a late answer never meets another question.
 */
id: string, 
/**
 * The gate in a sentence.
 */
summary: Text, ask: Ask, 
/**
 * What follows if nobody answers, unless the run just waits.
 */
assuming: Text | null, };

/**
 * One line of the requirements-by-rounds grid.
 */
export type GridRow = { id: string, text: string, 
/**
 * A check of the user's or a suite: `verified` if it passes, and `open` if it fails as before the run.
 */
is_check: boolean, 
/**
 * Each holds from its round until the next one's. Before the first there was no such requirement.
 */
transitions: Array<Transition>, };

export type Handover = { review: Array<Remark>, 
/**
 * Null unless the run has verified changes, in a git repository.
 */
pull_request: PullRequest | null, };

export type Instructions = { instructions?: string, };

export type Isolation = { freeze: string, confine: string, notes: Array<string>, };

export type Issue = { id: string, title: Text, open: boolean, 
/**
 * Each opening and closing, oldest first.
 */
history: Array<IssueTurn>, };

export type IssueTurn = { open: boolean, 
/**
 * A rollback took the fix away or brought it back, and the evidence is an earlier turn's.
 */
by_rollback: boolean, evidence: EvidenceRef, };

/**
 * A step that has started before its turn.
 */
export type Lane = { number: number, episode: number, goal: string, 
/**
 * When its executor was launched. Null once its work waits to be merged.
 */
working_since: number | null, };

export type Message = { text: string, 
/**
 * The question or request that it answers.
 */
answers: Text | null, };

/**
 * What this server is, and what it lets the page do.
 */
export type Meta = { service: string, version: string, api_version: string, 
/**
 * The folder under which new runs may work.
 */
workspace_root: string, 
/**
 * The run that the page should open, if the server belongs to one.
 */
home_run: string | null, capabilities: Capabilities, agents: Array<AgentStatus>, };

/**
 * A moment of the core's narration. Texts that it lacks are empty.
 */
export type Moment = { at: number, 
/**
 * It only chooses the icon, so the page shows a kind that it does not know like any other.
 */
kind: string, tone: Tone, label: Text, text: Text, aside: Text, details: Array<Detail>, quote: string, output: string, 
/**
 * The command that the last detail points to.
 */
command: string | null, 
/**
 * The evidence that holds a check's output.
 */
check: number | null, episode: Episode | null, };

/**
 * Commits a run's work to a branch.
 */
export type NewBranch = { name: string, 
/**
 * Takes a file whole where the user's uncommitted changes cannot be parted from the run's.
 */
with_mine?: boolean, };

/**
 * Starts a run. Its settings lie on top of those of the workspace's config file.
 */
export type NewRun = { task?: string, 
/**
 * A Markdown checklist, by its path from the workspace. With one, `task` may be empty.
 */
plan?: string, 
/**
 * Makes the task the one requirement and the one step.
 */
quick?: boolean, 
/**
 * A folder under the workspace root.
 */
workspace?: string, 
/**
 * Makes that folder if it is missing.
 */
create_workspace?: boolean, run_id?: string, 
/**
 * Any setting that has a flag, by its key in a config file.
 */
settings?: Settings, 
/**
 * By `manager`, `executor`, `auditor`, or a finer role such as `gui_executor`.
 */
roles?: { [key in string]: BackendChoice | null }, checks?: Array<string>, protect?: Array<string>, 
/**
 * `en` or `zh`.
 */
prompt_language?: string, 
/**
 * Waits for a person to approve the contract before any work.
 */
approve_contract?: boolean, agent?: string, model?: string, reasoning_effort?: string, max_rounds?: number, max_cost_usd?: number, max_tokens?: number, max_time?: number, };

export type Outcome = "accepted" | "unverified" | "rolled_back";

/**
 * What can be set for a new run, and what it would start with.
 */
export type Outlook = { workspace: string, 
/**
 * The folder does not exist, and the settings are those of an empty one.
 */
is_missing: boolean, fields: Array<Field>, applied: Array<Applied>, warnings: Array<string>, refusal: Problem | null, consent: ConsentRequest | null, };

/**
 * A part of a long list, in the list's own order.
 */
export type Page<T> = { total: number, offset: number, items: Array<T>, };

export type Point = { round: number, at: number, tally: Tally, 
/**
 * What each role had used by then, in total.
 */
usage: Array<RoleUsage>, };

/**
 * The body of every answer that is not a success.
 */
export type Problem = { detail: string, hint: string | null, 
/**
 * The same in Chinese, where the server has the words.
 */
detail_zh: string, hint_zh: string | null, };

export type PullRequest = { title: string, body: string, 
/**
 * The branches that have been made of the run.
 */
branches: Array<string>, 
/**
 * Changed files that a branch which was made here does not hold.
 */
left_out: Array<string>, 
/**
 * Files whose keys it does not carry.
 */
withheld: Array<string>, };

/**
 * An item of the review list.
 */
export type Remark = { tone: Tone, label: Text, text: Text, 
/**
 * Why it was done, in a model's words.
 */
quote: string, 
/**
 * What leads to `commands`.
 */
advice: Text, commands: Array<string>, };

export type Requirement = { id: string, text: string, 
/**
 * The words of the goal that it comes from.
 */
source: string | null, status: Standing, basis: Basis | null, 
/**
 * What its pass rests on, in words that follow "verified".
 */
grounds: Text | null, 
/**
 * It was verified on earlier files, or under an earlier contract.
 */
lapsed: boolean, 
/**
 * Groundwork that need not hold at the end.
 */
interim: boolean, depends_on: Array<string>, check: Check | null, evidence: EvidenceRef | null, };

/**
 * Answers a gate.
 */
export type Resolution = { 
/**
 * `continue` (the default), `stop`, or `object`, which never approves.
 */
action?: string, 
/**
 * An answer or an objection. Without one, `continue` approves.
 */
user_input?: string, 
/**
 * Rounds to allow beyond those already run.
 */
extra_rounds?: number, max_rounds?: number, max_cost_usd?: number, max_tokens?: number, max_time?: number, };

export type Resume = { 
/**
 * `continue` (the default), or `retry` for a new run with the same goal, messages and settings.
 */
mode?: string, 
/**
 * An answer, or a follow-up to a finished run.
 */
message?: string, 
/**
 * Changes to its settings, such as `model`.
 */
settings?: Settings, 
/**
 * Rounds to allow beyond those already run.
 */
extra_rounds?: number, max_rounds?: number, max_cost_usd?: number, max_tokens?: number, max_time?: number, };

export type RoleRow = { 
/**
 * As in the report.
 */
role: string, name: Text, agent: string, model: string | null, effort: string | null, episodes: number, usage: Usage, };

export type RoleUsage = { role: string, usage: Usage, };

export type RollBack = { 
/**
 * The round whose result to return to, or 0 for the start of the run.
 */
round?: number, 
/**
 * In place of a round, what an earlier rollback saved, by the start of its id.
 */
snapshot?: string, 
/**
 * That of the preview which the user saw.
 */
digest?: string, };

/**
 * What a rollback would do to the workspace as it is now.
 */
export type RollbackPreview = { 
/**
 * Null for a saved snapshot.
 */
round: number | null, 
/**
 * Stands for these lists. A rollback that is given it is refused if they no longer hold.
 */
digest: string, restored: Array<string>, 
/**
 * These are saved first.
 */
removed: Array<string>, 
/**
 * Those of both that hold edits of the user's.
 */
edits: Array<string>, 
/**
 * These differ, but stay, because no checkpoint holds them.
 */
left: Array<string>, 
/**
 * These are gone and stay so, for the same reason.
 */
lost: Array<string>, 
/**
 * `left`, `lost` and all else that is not undone, in words.
 */
unrestored: Array<Detail>, };

/**
 * The rollback that the run has ended with.
 */
export type RolledBack = { 
/**
 * The snapshot that keeps what it replaced. A rollback to that undoes it.
 */
saved: string, 
/**
 * How many files it put back or removed.
 */
reverted: number, unrestored: Array<Detail>, };

/**
 * A round, with the planning that led to it.
 *
 * The one after the latest has no `row` or `step`. It holds what has happened since: planning,
 * the closing audit and the reply.
 */
export type RoundDetail = { index: number, row: RoundRow | null, step: Step | null, 
/**
 * In time order.
 */
moments: Array<Moment>, screenshots: Array<Screenshot>, };

export type RoundRow = { index: number, goal: string, requirements: Array<string>, 
/**
 * Null until the round has ended.
 */
outcome: Outcome | null, 
/**
 * A rollback, at its end or later, has taken its work away.
 */
undone: boolean, 
/**
 * Some of the checks and requirements that regressed in it, even if only for a while.
 */
regressed: Array<string>, 
/**
 * Why it ended so, which is the reason for any rework.
 */
reason: Text, repairs: number, files_changed: number, started_at: number, ended_at: number | null, usage: Usage, };

export type RunList = { 
/**
 * The newest first.
 */
runs: Array<RunRow>, };

export type RunName = { id: string, };

export type RunRow = { 
/**
 * Its address here. That is its name, unless another listed run has the same.
 */
id: string, 
/**
 * The goal, on one line.
 */
task: string, workspace: string, 
/**
 * That folder is no longer there.
 */
workspace_gone: boolean, 
/**
 * The folder of its own in which it works instead.
 */
checkout: string | null, status: Status, 
/**
 * Whether a process holds the run.
 */
live: boolean, 
/**
 * Whether a gate is open, even if the process has ended at it, unless the user stopped it there.
 */
needs_you: boolean, 
/**
 * Why it waits, or ended unfinished, in English.
 */
reason: string | null, 
/**
 * The same for people, and for a dead run that it is.
 */
why: Text | null, 
/**
 * The report's word for it, such as `question`, `max_cost`, `stalled` or `rolled_back`.
 */
reason_code: string | null, started_at: number, updated_at: number, rounds_run: number, max_rounds: number, tally: Tally, usage: Usage, };

/**
 * The first response for a run's page. Its size does not grow with the run.
 */
export type RunView = { 
/**
 * What the commands call it.
 */
name: string, 
/**
 * The flags with which they find it from any folder. Every command on the page ends with them.
 */
place_flags: string, 
/**
 * Its checkout is no longer there, as after a merge.
 */
checkout_gone: boolean, 
/**
 * What the user was warned of when it was last started or resumed.
 */
warnings: Array<string>, 
/**
 * The number of the latest journal entry.
 */
seq: number, 
/**
 * The goal, in the user's words.
 */
goal: string, 
/**
 * The user's latest messages, oldest first.
 */
messages: Array<Message>, 
/**
 * Messages that the run has not taken yet.
 */
queued_messages: Array<string>, 
/**
 * What stands in for the answers that the user has not given.
 */
assumptions: Array<Assumption>, 
/**
 * When a stop was asked for here that the run has not yet obeyed.
 */
stopping_since: number | null, 
/**
 * What the user can do about `reason`.
 */
hint: Text | null, 
/**
 * The final reply, in Markdown.
 */
reply: string | null, gate: Gate | null, wait: Wait | null, awaiting: Awaiting | null, running: Running | null, 
/**
 * Time used up to `updated_at`, or to the last sign of life of a run that died.
 */
elapsed: number, budget: Budget, 
/**
 * How much of each budget is spent, as the run itself counts.
 */
spent: Budget, 
/**
 * The first of the steps that are planned and have not begun.
 */
queue: Page<Step>, lanes: Array<Lane>, roles: Array<RoleRow>, isolation: Isolation, has_virtual_screen: boolean, can_roll_back: boolean, 
/**
 * How many there have been. Each can change any earlier round.
 */
rollbacks: number, rolled_back: RolledBack | null, open_issues: number, total_issues: number, 
/**
 * The user's checks and the guard. A requirement carries its own.
 */
checks: Array<Check>, score: Score | null, protect: Array<string>, rubric: Array<Criterion>, 
/**
 * The first requirements.
 */
requirements: Page<Requirement>, 
/**
 * The latest rounds.
 */
rounds: Page<RoundRow>, 
/**
 * Its address here. That is its name, unless another listed run has the same.
 */
id: string, 
/**
 * The goal, on one line.
 */
task: string, workspace: string, 
/**
 * That folder is no longer there.
 */
workspace_gone: boolean, 
/**
 * The folder of its own in which it works instead.
 */
checkout: string | null, status: Status, 
/**
 * Whether a process holds the run.
 */
live: boolean, 
/**
 * Whether a gate is open, even if the process has ended at it, unless the user stopped it there.
 */
needs_you: boolean, 
/**
 * Why it waits, or ended unfinished, in English.
 */
reason: string | null, 
/**
 * The same for people, and for a dead run that it is.
 */
why: Text | null, 
/**
 * The report's word for it, such as `question`, `max_cost`, `stalled` or `rolled_back`.
 */
reason_code: string | null, started_at: number, updated_at: number, rounds_run: number, max_rounds: number, tally: Tally, usage: Usage, };

export type Running = { episode: number, round: number, role: Text, doing: Text, backend: Text, since: number, };

export type Score = { 
/**
 * The command, which way is better, and the target.
 */
objective: Text, 
/**
 * The best so far against the start, once there is a measurement.
 */
standing: Text | null, target: number | null, 
/**
 * The first measurement and the latest ones, oldest first.
 */
points: Array<ScorePoint>, };

export type ScorePoint = { 
/**
 * 0 is the start of the run.
 */
round: number, 
/**
 * Null if it is unknown.
 */
score: number | null, 
/**
 * The score with its unit and noise, and how it compared.
 */
text: Text, 
/**
 * Whether its files were accepted.
 */
kept: boolean, is_best: boolean, };

export type Screenshot = { name: string, role: Text, source: Text, at: number, sha256: string, };

/**
 * Progress and cost over the rounds. A long run has one point for several rounds.
 */
export type Series = { points: Array<Point>, };

export type Settings = Record<string, string | number | boolean | string[]>;

export type Source = { "type": "check", check: string, } | { "type": "audit", episode: number, };

export type Standing = "open" | "verified" | "failed" | "regressed" | "retired";

/**
 * The report's word for a run. Scripts know a dead one as `crashed` here; people are told `why`.
 */
export type Status = "running" | "waiting" | "complete" | "incomplete" | "blocked" | "failed" | "cancelled" | "crashed" | "unreadable";

export type Step = { goal: string, desktop: boolean, acceptance: Array<string>, boundaries: Array<string>, irreversible: boolean, };

/**
 * The requirements that must hold at the end, by where they stand.
 */
export type Tally = { total: number, verified: number, 
/**
 * Those of the verified that no check proves.
 */
judged: number, failed: number, regressed: number, };

/**
 * Words in both languages, so that the page can switch without asking again.
 */
export type Text = { en: string, zh: string };

export type Tone = "idle" | "good" | "bad" | "warn";

export type Transition = { round: number, status: Standing, basis: Basis | null, evidence: number | null, };

/**
 * One message of a run's live stream.
 */
export type Update = { "type": "run", run: RunView, 
/**
 * Rounds from this one on have changed since the last update, or since `after`.
 */
changed_from_round: number | null, } | { "type": "activity", episode: number, offset: number, items: Array<Activity>, } | { "type": "problem" } & Problem;

export type Usage = { input_tokens: number, output_tokens: number, 
/**
 * The sum of the costs that are known, or null if none is.
 */
cost_usd: number | null, 
/**
 * Some work had no price, so the real cost is higher.
 */
cost_partial: boolean, };

export type Verdict = "pass" | "fail" | "unknown";

export type Wait = { backend: string, until: number, message: string, };
