"""The rows of the tables: the work behind each, its size and its target."""

import json
import os
import random
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, median

from bench import BenchmarkError, cache, commands, model, project, stand_in
from bench.paced import Paced, Shape
from bench.programs import Programs
from bench.results import Figure, Results
from bench.run import MODEL, Run, cleared_environment
from bench.work import Planner, Renaming, Tool, Work

MB = 1_000_000
FILES_IN_A_FOLDER = 100
PACED_STEPS = 12

Reading = Callable[[stand_in.Overhead], float]


@dataclass(frozen=True)
class Size:
    name: str
    model_steps: int
    short_run: int
    long_run: int
    files: int
    rounds_on_files: int
    flood: int
    ratchet: int
    samples: int
    #: The realistic project, as a share of 20,000 source files, 100,000 in `node_modules` and 3 GB beside them.
    project: float
    #: The paced episodes' times, as a share of the usual.
    pace: float = 1
    #: Whether the Python tool and git take part in the timed rows, which at ten times the size would take them long.
    timed_peers: bool = True
    #: Rows that say nothing new at this size, and so run only when named.
    needless: tuple[str, ...] = ()


QUICK = Size(
    "quick",
    model_steps=2,
    short_run=2,
    long_run=3,
    files=1_000,
    rounds_on_files=2,
    flood=MB,
    ratchet=3,
    samples=1,
    project=0.005,
    pace=0.03,
)
USUAL = Size(
    "usual",
    model_steps=10,
    short_run=25,
    long_run=300,
    files=100_000,
    rounds_on_files=10,
    flood=200 * MB,
    ratchet=20,
    samples=3,
    project=1,
)
TENFOLD = Size(
    "tenfold",
    model_steps=100,
    short_run=250,
    long_run=3_000,
    files=1_000_000,
    rounds_on_files=5,
    flood=2_000 * MB,
    ratchet=200,
    samples=1,
    project=10,
    timed_peers=False,
    needless=("rounds", "lanes", "commands", "version"),
)


class Benchmark:
    def __init__(self, programs: Programs, scratch: Path, size: Size, results: Results, *, python: bool) -> None:
        self.programs = programs
        self.scratch = scratch
        self.size = size
        self.results = results
        self.python = python
        self.timed_python = python and size.timed_peers

    def episodes(self) -> None:
        def played(tool: Tool, steps: int, planner: Planner) -> Run:
            work = Work(steps, whole_contract=True, own_checks=True, planner=planner)
            run = Run(self.programs, self.scratch, tool, work)
            stand_in.measure(run, self.programs.stand_in)
            return run

        steps = self.size.model_steps
        # Each step takes an executor and an audit. The targets allow this many episodes beside those.
        jobs: list[tuple[str, int, Planner, int, int]] = [
            ("one small fix", 1, "quick", 1, 0),
            (f"{steps} steps", steps, "plan", 2 + -(-steps // 8), 1),
        ]
        for name, count, planner, spare, spare_unmanaged in jobs:
            python = len(played("python", count, "each").script.episodes) if self.python else None
            unmanaged, queued = played("ours", count, planner), played("ours", count, "queue")
            for flag, run, beside in (("", queued, spare), (f", with `--{planner}`", unmanaged, spare_unmanaged)):
                ours = len(run.script.episodes)
                self._add(Figure(f"Episodes for {name}{flag}", "count", python, ours, limit=2 * count + beside))
        queued.script = Renaming(queued.script.work)
        stand_in.measure(queued, self.programs.stand_in)
        label = "Episodes for a follow-up that renames what a verified check names"
        self._add(Figure(label, "count", None, len(queued.script.episodes), limit=4))

    def bytes_sent(self) -> None:
        steps, claude = self.size.model_steps, self.programs.claude
        assert claude
        api = [word for role in ("manager", "auditor") for word in (f"--{role}-agent", "api", f"--{role}-model", MODEL)]
        arms: dict[str, tuple[Tool, list[str]]] = {"Python tool": ("python", [])} if self.python else {}
        arms |= {"Ours": ("ours", []), "Ours with `api`": ("ours", api)}

        def play(arm: str) -> list[model.Request]:
            tool, flags = arms[arm]
            work = Work(steps, whole_contract=True, own_checks=True, planner="queue" if tool == "ours" else "each")
            run = Run(self.programs, self.scratch, tool, work)
            requests = model.requests_of(run, self.programs.model, claude, flags)
            (run.base / "requests.json").write_text(json.dumps([request.body for request in requests]))
            return requests

        # Nothing is timed here, so the runs can share the machine.
        with ThreadPoolExecutor() as pool:
            self.results.requests = dict(zip(arms, map(cache.reuse, pool.map(play, arms)), strict=True))
        sent = {arm: sum(request.sent for request in requests) for arm, requests in self.results.requests.items()}
        label, python = f"Bytes sent to the model in {steps} steps", sent.get("Python tool")
        self._add(Figure(f"{label}, through Claude Code", "bytes", python, sent["Ours"], ratio=0.30))
        self._add(Figure(f"{label}, with `api` as manager and auditor", "bytes", python, sent["Ours with `api`"], 0.30))

    def lanes(self) -> None:
        def seconds(tool: Tool, shape: Shape, lanes: int = 1) -> float:
            run = self._paced(tool, shape, PACED_STEPS)
            flags = ["--parallel", str(lanes)] if tool == "ours" else []
            return stand_in.measure(run, self.programs.stand_in, flags).seconds

        python = seconds("python", "independent") if self.python else None
        unharnessed = self._paced("python", "independent", PACED_STEPS)
        bare = stand_in.alone(unharnessed.script, unharnessed.workspace, self.programs.stand_in)
        steps, ours = f"{PACED_STEPS} paced steps", seconds("ours", "independent", 4)
        self._add(Figure(f"Time for {steps}, four lanes", "seconds", python, ours, 0.35))
        self._add(Figure("The same, beside no harness", "seconds", bare, ours, 0.60, peer_name="a bare agent"))
        one, four = (seconds("ours", "chain", lanes) for lanes in (1, 4))
        # The margin is for noise.
        self._add(Figure(f"Time for a chain of {steps}, four lanes", "seconds", one, four, 1.01, peer_name="one lane"))
        conflicts = seconds("ours", "conflicts", 4)
        self._add(Figure(f"Time for {steps} of which a third conflict, four lanes", "seconds", python, conflicts))

    def short_run(self) -> None:
        work = Work(self.size.short_run)
        # A run takes a second, and the machine's speed may change within a few.
        medians, label = self._sampled(work, 3 * self.size.samples), f"empty workspace, {work.steps} rounds"
        self._add(Figure(f"Harness time a round, {label}", "seconds", *medians(lambda o: o.seconds_a_round), 0.20))
        self._add(Figure(f"Memory, {label}", "bytes", *medians(lambda o: o.memory_bytes), limit=20 * MB))
        self._add(Figure(f"CPU time a round, {label}", "seconds", *medians(lambda o: o.cpu_seconds_a_round)))

    def rounds_on_files(self) -> None:
        medians = self._sampled(Work(self.size.rounds_on_files), self.size.samples, self._tree)
        label = f"{self.size.files:,} files of 1 KB"
        self._add(Figure(f"Harness time a round, {label}", "seconds", *medians(lambda o: o.seconds_a_round), 0.07))
        inner = medians(lambda o: fmean(o.rounds))
        self._add(Figure(f"Harness time a round, {label}, less start and end", "seconds", *inner))
        self._add(Figure(f"Memory, {label}", "bytes", *medians(lambda o: o.memory_bytes)))

    def realistic_project(self) -> None:
        root, share = self.scratch / "project", self.size.project
        source_bytes = project.make(root, share)
        try:
            run = Run(self.programs, self.scratch, "ours", Work(self.size.rounds_on_files), root)
            overhead = self._measure(run)
            disk = project.unshared_bytes(run.home, run.temp, root / ".lh-harness") - source_bytes
            run.clear_workspace()
            run = Run(self.programs, self.scratch, "ours", Work(self.size.rounds_on_files), root)
            run.safeguards = run.safeguards | {"freeze": "checkout"}
            in_checkout = self._measure(run, "--no-overlay")
            run.clear_workspace()
            lanes = self._lane_starts(root)
        finally:
            shutil.rmtree(root)
        label, times = f"realistic project{'' if share == 1 else f' × {share:g}'}", max(share, 1)
        self._add(Figure(f"Harness time a round, {label}", "seconds", None, fmean(overhead.rounds), limit=0.5 * times))
        self._add(Figure(f"Harness time to the first step, {label}", "seconds", None, overhead.start, limit=5 * times))
        self._add(Figure(f"New disk beyond the source, {label}", "bytes", None, max(disk, 0), limit=100 * MB * times))
        self._add(Figure(f"Starting a lane, {label}", "seconds", None, lanes[0], limit=2 * times))
        self._add(Figure(f"Starting a lane again, {label}", "seconds", None, median(lanes[1:]), limit=0.5 * times))
        self._add(Figure(f"Harness time a round, {label}, no overlay", "seconds", None, fmean(in_checkout.rounds)))
        self._add(Figure(f"Harness time to the first step, {label}, no overlay", "seconds", None, in_checkout.start))

    def snapshots(self) -> None:
        assert self.programs.snapshots
        env = cleared_environment(self.scratch) | {"TMPDIR": str(self.scratch)}
        arguments = [str(self._tree), str(self.size.samples), *(["--git"] if self.size.timed_peers else [])]
        seconds = json.loads(subprocess.check_output([self.programs.snapshots, *arguments], env=env))
        files = f"{self.size.files:,} files"
        changes, first = f"10 changes in {files}", f"First snapshot of {files}"
        walk, git = seconds["walk"], seconds.get("git_add")
        self._add(Figure(f"Snapshot of {changes}", "seconds", walk, seconds["ten"], 1.5, peer_name="a bare walk"))
        self._add(Figure(first, "seconds", git, seconds["first"], 0.25, peer_name="`git add -A`"))
        self._add(Figure(f"Snapshot of {changes}, after a resume", "seconds", None, seconds["resumed"]))
        self._add(Figure(f"Restore of {changes}, with its snapshots", "seconds", None, seconds["restore"]))

    def flood(self) -> None:
        python, ours = self._both(Work(1, flood=self.size.flood))
        label = f"Memory with {self.size.flood // MB:,} MB of agent output"
        self._add(Figure(label, "bytes", python.memory_bytes if python else None, ours.memory_bytes, limit=60 * MB))

    def long_run(self) -> None:
        work = Work(self.size.long_run)
        tools: list[Tool] = ["python", "ours"] if self.timed_python else ["ours"]
        runs = {tool: Run(self.programs, self.scratch, tool, work) for tool in tools}
        overheads = {tool: self._measure(run) for tool, run in runs.items()}
        tenth = max(work.steps // 10, 1)

        def both(read: Callable[[Tool], float]) -> tuple[float | None, float]:
            return read("python") if "python" in runs else None, read("ours")

        rounds = f"{work.steps:,} rounds"
        self._add(Figure(f"Disk after {rounds}", "bytes", *both(lambda tool: runs[tool].disk_bytes()), ratio=0.10))
        first = both(lambda tool: fmean(overheads[tool].rounds[:tenth]))
        self._add(Figure(f"Harness time a round, first tenth of {rounds}", "seconds", *first))
        last = both(lambda tool: fmean(overheads[tool].rounds[-tenth:]))
        self._add(Figure(f"Harness time a round, last tenth of {rounds}", "seconds", *last))
        self._add(Figure(f"Memory in {rounds}", "bytes", *both(lambda tool: overheads[tool].memory_bytes)))
        self._add(Figure(f"Largest prompt in {rounds}", "bytes", *both(lambda tool: overheads[tool].largest_prompt)))
        resumed = runs["ours"].finish(runs["ours"].resume())
        self._add(Figure(f"Resuming the finished run of {rounds}", "seconds", None, resumed.seconds))

    def ratchet(self) -> None:
        for covers in (False, True):
            run = Run(self.programs, self.scratch, "ours", Work(self.size.ratchet, own_checks=True, covers=covers))
            overhead = self._measure(run)
            label = f"{self.size.ratchet} requirements with a check each, {'with' if covers else 'without'} `covers`"
            self._add(Figure(f"Checks run, {label}", "count", None, run.checks_run()))
            self._add(Figure(f"Time a round, {label}", "seconds", None, overhead.seconds_a_round))

    def commands(self) -> None:
        rounds, runs, files = (max(int(usual * self.size.project), 2) for usual in (1_000, 500, 20_000))
        cases = {
            "One small run": (3, 1, 0),
            f"{rounds:,} rounds": (rounds, 1, 0),
            f"{runs:,} runs": (1, runs, 0),
            f"A change of {files:,} files": (1, 1, files),
        }
        for number, (name, (rounds, runs, files)) in enumerate(cases.items()):
            root = _source(self.scratch / f"commands-{number}", files)
            self.results.commands[name] = commands.measure(self.programs, self.scratch, root, rounds=rounds, runs=runs)

    def version(self) -> None:
        def once(program: Path) -> float:
            began = time.monotonic()
            said = subprocess.check_output([program, "--version"], cwd=self.scratch, env=env)
            if not said.startswith(b"lh-harness "):
                raise BenchmarkError(f"{program} --version said {said!r}")
            return time.monotonic() - began

        env = cleared_environment(self.scratch)
        programs = [self.programs.python, self.programs.ours] if self.python else [self.programs.ours]
        samples = [[once(program) for program in programs] for _ in range(7 * self.size.samples)]
        *python, ours = map(median, zip(*samples, strict=True))
        self._add(Figure("`--version`", "seconds", python[0] if python else None, ours, ratio=0.03))

    def _add(self, figure: Figure) -> None:
        self.results.figures.append(figure)

    def _both(self, work: Work, workspace: Path | None = None) -> tuple[stand_in.Overhead | None, stand_in.Overhead]:
        def once(tool: Tool) -> stand_in.Overhead:
            run = Run(self.programs, self.scratch, tool, work, workspace)
            overhead = self._measure(run)
            if workspace:
                run.clear_workspace()
            return overhead

        return once("python") if self.timed_python else None, once("ours")

    def _sampled(
        self, work: Work, samples: int, workspace: Path | None = None
    ) -> Callable[[Reading], tuple[float | None, float]]:
        """Runs both tools in turn, and gives the way to the medians of a reading."""
        pairs = [self._both(work, workspace) for _ in range(samples)]

        def medians(read: Reading) -> tuple[float | None, float]:
            python = [read(python) for python, _ in pairs if python]
            return median(python) if python else None, median(read(ours) for _, ours in pairs)

        return medians

    def _paced(self, tool: Tool, shape: Shape, steps: int, workspace: Path | None = None) -> Run:
        work = Work(steps, whole_contract=True, own_checks=True, planner="queue" if tool == "ours" else "each")
        run = Run(self.programs, self.scratch, tool, work, workspace)
        run.script = Paced(work, tool, shape, self.size.pace)
        return run

    def _lane_starts(self, workspace: Path) -> list[float]:
        """How long each use of the first lane took to get ready, by the harness's own trace."""
        run = self._paced("ours", "independent", 8, workspace)
        subprocess.run(["sync", "--file-system", self.scratch], check=True)
        stand_in.measure(run, self.programs.stand_in, ["--parallel", "2"], LH_HARNESS_LOG="debug")
        starts = re.findall(r"a lane is ready lane=1 seconds=([\d.]+)", (run.base / "console").read_text())
        if len(starts) < 2:
            raise BenchmarkError(f"the first lane was started {len(starts)} times")
        return [float(seconds) for seconds in starts]

    def _measure(self, run: Run, *flags: str) -> stand_in.Overhead:
        # No run pays for writing out what the one before it left in the page cache.
        subprocess.run(["sync", "--file-system", self.scratch], check=True)
        return stand_in.measure(run, self.programs.stand_in, flags)

    @cached_property
    def _tree(self) -> Path:
        return _source(self.scratch / "tree", self.size.files)


def _source(root: Path, files: int) -> Path:
    """Files that all differ, and compress about as well as source code."""
    numbers = random.Random(0)
    root.mkdir()
    for folder in range(files // FILES_IN_A_FOLDER):
        os.makedirs(root / f"d{folder}")
        for file in range(FILES_IN_A_FOLDER):
            values = numbers.randbytes(6 * 30).hex(" ", 6).replace(" ", ");\n    let value = f(")
            with open(f"{root}/d{folder}/f{file}.rs", "wb", buffering=0) as text:
                text.write(f"    let value = f({values});\n".ljust(1000).encode())
    return root


ROWS: dict[str, Callable[[Benchmark], None]] = {
    "episodes": Benchmark.episodes,
    "bytes": Benchmark.bytes_sent,
    "lanes": Benchmark.lanes,
    "rounds": Benchmark.short_run,
    "files": Benchmark.rounds_on_files,
    "project": Benchmark.realistic_project,
    "snapshots": Benchmark.snapshots,
    "output": Benchmark.flood,
    "long": Benchmark.long_run,
    "ratchet": Benchmark.ratchet,
    "commands": Benchmark.commands,
    "version": Benchmark.version,
}
