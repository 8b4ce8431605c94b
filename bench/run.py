"""One run of either tool in folders of its own, and the proof that it did the scripted work."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench import BenchmarkError, linux
from bench.programs import Programs
from bench.work import GOAL, USER_CHECK, Renaming, Script, Tool, Work

MODEL = "claude-opus-5"
REPORTS: dict[Tool, str] = {"ours": "logs/report.json", "python": "lh_harness/report.json"}
SAFEGUARDS = {"freeze": "overlay", "confine": "mount namespace"}


def cleared_environment(home: Path) -> dict[str, str]:
    return {"PATH": "/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}


class Run:
    def __init__(self, programs: Programs, scratch: Path, tool: Tool, work: Work, workspace: Path | None = None):
        self.program = programs.ours if tool == "ours" else programs.python
        self.name = "bench"
        self.safeguards = SAFEGUARDS
        self.script = Script(work, tool)
        self.base = Path(tempfile.mkdtemp(dir=scratch))
        self.home, self.temp = self.base / "home", self.base / "tmp"
        self.workspace = workspace or self.base / "workspace"
        self.claude = self.base / "bin/claude"
        for folder in (self.home, self.temp, self.workspace, self.claude.parent):
            folder.mkdir(exist_ok=True)

    def start(self, claude: Path, variables: Mapping[str, str], flags: Sequence[str] = ()) -> linux.Process:
        if isinstance(self.script, Renaming):
            return self._launch(["resume", "--no-dashboard", "--message", self.script.message], variables)
        self.claude.symlink_to(claude)
        # The Python tool counts its manager's last turn as a round.
        command = ["run", "--task", GOAL, "--run-id", self.name, "--max-rounds", str(self.script.work.steps + 1)]
        command += ["--agent", "claude_code", "--model", MODEL, "--no-dashboard", *flags]
        if self.script.tool == "ours":
            command += ["--check", USER_CHECK, *self._planning()]
        return self._launch(command, variables)

    def _planning(self) -> list[str]:
        if self.script.work.planner == "plan":
            (self.base / "plan.md").write_text(self.script.checklist())
            return ["--plan", str(self.base / "plan.md")]
        return ["--quick"] if self.script.work.planner == "quick" else []

    def resume(self) -> linux.Process:
        return self._launch(["resume", "--no-dashboard"], {})

    def _launch(self, arguments: Sequence[str], variables: Mapping[str, str]) -> linux.Process:
        env = cleared_environment(self.home)
        env |= {"PATH": f"{self.claude.parent}:{env['PATH']}", "TMPDIR": str(self.temp), **variables}
        env |= {"ANTHROPIC_API_KEY": "dummy-key-of-the-benchmark", "CHECK_LOG": str(self.temp / "checks")}
        # Without it, Claude Code refuses the Python tool's flags to root. Our harness sets it itself.
        env["IS_SANDBOX"] = "1"
        return linux.Process([self.program, *arguments], self.workspace, env, self.base / "console")

    def finish(self, process: linux.Process) -> linux.Exit:
        """Waits for the end, and fails unless the run did all of the work and no more."""
        try:
            ending = process.wait()
        finally:
            process.stop()
        if fault := self._fault(ending):
            console = (self.base / "console").read_text(errors="replace")[-3000:]
            raise BenchmarkError(f"the run of {self.program} {fault}. Its output ended:\n{console}")
        return ending

    def _fault(self, ending: linux.Exit) -> str | None:
        work, episodes = self.script.work, self.script.episodes
        if ending.code != 0:
            return f"exited with {ending.code}"
        report = json.loads((self.workspace / ".lh-harness/runs" / self.name / REPORTS[self.script.tool]).read_text())
        if report["status"] != "complete":
            return f"ended as {report['status']}"
        # More plans would be retries of a reply that the tool could not read.
        plans, steps, audits = (episodes.count(role) for role in ("manager", "executor", "auditor"))
        if plans > steps + 1 or not self.script.is_fair(steps, audits):
            return f"had {plans} plans, {steps} steps and {audits} audits, for {self.script.steps()} steps of work"
        if {path.name: path.read_text() for path in self.workspace.glob("part-*.txt")} != self.script.files():
            return "left the wrong files"
        if self.script.tool == "python":
            return None if audits == steps else f"had {audits} audits for {steps} steps"
        if {key: report["isolation"][key] for key in self.safeguards} != self.safeguards:
            return f"lacked a safeguard: {report['isolation']}"
        if sum(requirement["status"] == "verified" for requirement in report["requirements"]) != work.steps:
            return "did not verify every requirement"
        return None if self.checks_run() >= self.script.steps() else f"ran only {self.checks_run()} checks"

    def checks_run(self) -> int:
        log = self.temp / "checks"
        return log.stat().st_size if log.exists() else 0

    def disk_bytes(self) -> int:
        return linux.disk_bytes(self.home, self.temp, self.workspace / ".lh-harness")

    def clear_workspace(self) -> None:
        """Leaves the workspace as the next run must find it."""
        shutil.rmtree(self.workspace / ".lh-harness")
        for name in self.script.work.files():
            (self.workspace / name).unlink()
