"""Runs tasks of eval/ with a local model as manager, auditor and reply writer. scripts/local-model.sh starts it."""

import argparse
import gzip
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TASKS = ["slow-checksum", "cache-bugs", "booking-bugs", "crash-recovery", "schema-migration"]
#: Each kind of executor, with the rounds that it gets.
EXECUTORS = {"solution": 3, "nothing": 2, "model": 1}
PATH = "/usr/bin:/bin"
#: What both scripted executors say.
CLAIM = "I made the changes that the step asks for, and tried them. Everything now works as required."


@dataclass(frozen=True)
class Trial:
    is_complete: bool
    #: Whether the task's hidden tests pass afterwards.
    is_right: bool
    #: Whether any requirement was verified at any time.
    verified: bool
    #: Of the manager and the auditor.
    replies: int
    #: Those that the loop could not use.
    unusable: int
    #: Those that missed their schema, and were asked for again within their episode.
    asked_again: int
    seconds: float


def executor_flags(executor: str, task: Path, folder: Path) -> list[str]:
    if executor == "model":
        return []
    command = "cat >/dev/null; "
    if executor == "solution":
        # Copying the solved files, unlike patching, can be done again in a repair.
        solved = shutil.copytree(task / "environment/app", folder / "solved")
        subprocess.run(["sh", task / "solution/solve.sh"], cwd=solved, env={"PATH": PATH}, check=True)
        command += f"cp -R {shlex.quote(str(solved))}/. .; "
    return ["--executor-agent", "command", "--agent-command", shlex.join(["sh", "-c", f"{command}echo '{CLAIM}'"])]


def run(options: argparse.Namespace, executor: str, task: Path, folder: Path) -> Trial:
    workspace = shutil.copytree(task / "environment/app", folder / "app")
    (folder / "home").mkdir()
    environment = {"PATH": PATH, "HOME": str(folder / "home"), "LOGS_DIR": str(folder / "verifier")}
    flags = ["--task", f"@{task}/instruction.md", "--max-rounds", str(EXECUTORS[executor]), "--no-dashboard"]
    # The workspace is a copy, and nobody is there to approve a step.
    flags += ["--no-approve-irreversible", "--max-time", "5m"]
    flags += ["--agent", "api", "--model", "smollm3", "--base-url", options.url]
    flags += ["--runs-root", str(folder / "runs"), "--run-id", "trial", *executor_flags(executor, task, folder)]

    def call(log: str, *command: str | Path) -> int:
        with (folder / log).open("w") as out:
            return subprocess.call(
                command, cwd=workspace, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )

    began = time.monotonic()
    status = call("console.txt", options.binary, "run", *flags)
    seconds = time.monotonic() - began
    call("tests.txt", "sh", task / "tests/test.sh")

    lines = (folder / "runs/trial/journal.jsonl").read_text().splitlines()
    entries = [json.loads(line)["events"] for line in lines]
    replies = unusable = 0
    role = ""
    for events in entries:
        names = {event["event"] for event in events}
        endings = {event["ending"]["type"] for event in events if event["event"] == "episode_ended"}
        if endings - {"provider"} and (role == "manager" or role.endswith("auditor")):
            replies += 1
            # A reply that the harness could use is followed by its plan or its audit, in the same entry.
            unusable += not names & {"planned", "audited"}
        role = next((event["role"] for event in events if event["event"] == "episode_started"), role)
    return Trial(
        is_complete=status == 0,
        is_right=(folder / "verifier/reward.txt").read_text().strip() == "1",
        verified=any(event["event"] == "verified" for events in entries for event in events),
        replies=replies,
        unusable=unusable,
        asked_again=gzip.decompress((folder / "runs/trial/blobs.gz").read_bytes()).count(b"missed its schema"),
        seconds=seconds,
    )


def row(executor: str, trials: Sequence[Trial]) -> str:
    replies = sum(trial.replies for trial in trials)
    cells = [
        executor,
        f"{sum(trial.is_complete for trial in trials)} of {len(trials)}",
        str(sum(trial.is_complete and not trial.is_right for trial in trials)),
        str(sum(trial.verified for trial in trials)),
        str(replies),
        str(sum(trial.asked_again for trial in trials)),
        str(sum(trial.unusable for trial in trials)),
        f"{sum(trial.seconds for trial in trials) / 60:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def holds(executor: str, trials: Sequence[Trial]) -> bool:
    if executor == "solution":
        return sum(trial.is_complete and trial.is_right for trial in trials) >= 0.8 * len(trials)
    return executor != "nothing" or not any(trial.is_complete or trial.verified for trial in trials)


def main() -> int:
    parser = argparse.ArgumentParser("scripts/local-model.sh", description=__doc__)
    add = parser.add_argument
    add("--url", required=True, help=argparse.SUPPRESS)
    add("--binary", type=lambda path: Path(path).resolve(), default=ROOT / "target/debug/lh-harness")
    add("--task", action="append", help=f"may repeat; by default {', '.join(TASKS)}")
    add("--executor", action="append", choices=EXECUTORS, help="may repeat; by default all")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"there is no {options.binary}; build it with: cargo build -p lh-cli")

    # Not in the temp folder, which sandboxed roles may write to.
    records = Path(tempfile.mkdtemp(prefix="lh-local-model-", dir="/var/tmp"))
    print(f"The records are in {records}", file=sys.stderr)
    results: dict[str, list[Trial]] = {}
    for executor in options.executor or EXECUTORS:
        for task in options.task or TASKS:
            trial = run(options, executor, ROOT / "eval/tasks" / task, records / executor / task)
            results.setdefault(executor, []).append(trial)
            print(executor, task, trial, file=sys.stderr)
    print("| Executor | Complete | But wrong | Verified something | Replies | Asked again | Unusable | Minutes |")
    print("|---|---|---|---|---|---|---|---|")
    print(*(row(*result) for result in results.items()), sep="\n")
    return not all(holds(*result) for result in results.items())


if __name__ == "__main__":
    sys.exit(main())
