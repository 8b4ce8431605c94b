"""The time of each command and page that reads finished runs."""

import os
import re
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from bench import BenchmarkError, stand_in
from bench.programs import Programs
from bench.run import Run, cleared_environment
from bench.work import Script, Turn, Work

COMMANDS = [
    "status",
    "log",
    "diff",
    "diff --stat",
    "export --format html",
    "export --format patch",
    "export --format atif",
    "verify",
    "pr --branch work",
    "list",
    "list --summary",
]
PAGES = {
    "the list of runs": "runs",
    "a search": "search?words=absent",
    "a run's overview": "runs/bench/summary",
    "its grid": "runs/bench/grid",
    "its changes": "runs/bench/diff",
    "its hand-over": "runs/bench/handover",
}
TOKEN = "dummy-token-of-the-benchmark"


class Rewriting(Script):
    """Its executor also edits every source file."""

    def _execute(self, step: int) -> Turn:
        turn = super()._execute(step)
        return Turn(turn.reply, f"{turn.command}; find . -name '*.rs' -exec sed -i 1s/value/first/ {{}} +")


def measure(programs: Programs, scratch: Path, workspace: Path, *, rounds: int, runs: int) -> dict[str, float]:
    """Makes `workspace` a repository with that many finished runs, and gives the seconds of each command."""
    home = workspace.with_suffix(".home")
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
    env = cleared_environment(home) | {"CHECK_LOG": os.devnull, "LH_HARNESS_WEB_TOKEN": TOKEN}
    git = "git init -q && git add -A && git commit -q --allow-empty -m Begin"
    subprocess.run(git, shell=True, cwd=workspace, env=env, check=True)
    for left in reversed(range(runs)):
        (workspace / "part-1.txt").unlink(missing_ok=True)
        run = Run(programs, scratch, "ours", Work(rounds), workspace)
        run.home, run.name, run.script = home, f"run-{left}" if left else "bench", Rewriting(run.script.work, "ours")
        stand_in.measure(run, programs.stand_in)

    def timed(command: str) -> tuple[str, float]:
        began = time.monotonic()
        ended = subprocess.run([programs.ours, *command.split()], cwd=workspace, env=env, capture_output=True)
        if ended.returncode != 0 or not ended.stdout:
            raise BenchmarkError(f"`{command}` exited with {ended.returncode}: {ended.stderr.decode()}")
        return f"`{command}`", time.monotonic() - began

    subprocess.run(["sync", "--file-system", scratch], check=True)
    # In this order, since the last one removes the runs.
    return dict([*map(timed, COMMANDS), *_pages(programs.ours, workspace, env), timed("gc --keep 0 --older-than 0s")])


def _pages(program: Path, workspace: Path, env: dict[str, str]) -> Iterator[tuple[str, float]]:
    command: list[str | Path] = [program, "web", "--port", "0", "--no-open"]
    streams = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, cwd=workspace, env=env, stdout=streams[0], stderr=streams[1], text=True) as server:
        try:
            address = re.search(r"http://[\d.:]+", server.stdout.readline() if server.stdout else "")
            if not address:
                raise BenchmarkError("the workbench did not start")
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            opener.addheaders = [("Authorization", f"Bearer {TOKEN}")]
            for name, path in PAGES.items():
                began = time.monotonic()
                with opener.open(f"{address[0]}/api/{path}") as answer:
                    answer.read()
                yield f"Workbench: {name}", time.monotonic() - began
        finally:
            server.terminate()
