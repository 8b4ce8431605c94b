"""One run of the harness on a benchmark's machine, as the shell scripts that start it and collect its records."""

import json
import shlex
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

Json = dict[str, Any]

PROGRAMS = {
    "claude_code": "claude",
    "codex": "codex",
    "opencode": "opencode",
    "pi": "pi",
    "deepseek_harness": "dsh",
    "gemini": "gemini",
    "qwen": "qwen",
    "copilot": "copilot",
    "cursor": "cursor-agent",
}

# Complete, incomplete, blocked and stopped. Any other exit is a fault, and says nothing about the model.
OUTCOMES = frozenset({0, 3, 4, 130})

# The machine is the task's own, nobody is there to ask, and the verifier needs what was left running.
UNATTENDED = ("--sandbox=none", "--keep-services", "--no-approve-irreversible", "--no-dashboard")


def working_time(limit: float) -> int:
    """The harness's budget in seconds, which leaves it time to end and export before the benchmark's limit."""
    return max(1, int(limit - min(max(limit / 50, 15), 60, limit / 2)))


def read_json(path: Path) -> Json:
    """Reads a record, which a run that never began does not have."""
    try:
        record: Json = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    return record


@dataclass(frozen=True)
class Kit:
    """The folder on the machine that holds the programs and the runs, outside the workspace."""

    root: PurePosixPath

    @property
    def bin(self) -> PurePosixPath:
        return self.root / "bin"

    def uploads(self, binary: Path, agent: str, agent_binary: Path | None) -> dict[PurePosixPath, Path]:
        """The host's programs, by where each goes."""
        programs = {self.bin / "lh-harness": binary}
        if agent_binary is not None:
            if agent not in PROGRAMS:
                raise ValueError(f"{agent} runs no agent CLI, so leave out agent_binary")
            programs[self.bin / PROGRAMS[agent]] = agent_binary
        for path in programs.values():
            if not path.is_file():
                raise ValueError(f"{path} is not a file; name a Linux build of the program")
        return {target: path.resolve() for target, path in programs.items()}

    def script(self, *lines: str) -> str:
        """A bash script that finds the programs here, or where Harbor's installers put them."""
        prelude = [
            '[ ! -s "$HOME/.nvm/nvm.sh" ] || . "$HOME/.nvm/nvm.sh"',
            f'export PATH={quote(self.bin)}:"$HOME/.local/bin:$PATH"',
            f"export LH_HARNESS_STATE_ROOT={quote(self.root / 'state')}",
        ]
        return "\n".join([*prelude, *lines])

    def check(self, agent: str) -> str:
        """A script that fails, and says why, unless the programs start."""
        hint = "does not start on the task's machine; upload a build that runs there, such as a static one"
        programs = ["lh-harness", *([PROGRAMS[agent]] if agent in PROGRAMS else [])]
        return self.script(*(f'{name} --version || {{ echo "{name} {hint}" >&2; exit 1; }}' for name in programs))


@dataclass(frozen=True)
class Job:
    kit: Kit
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    @property
    def goal(self) -> PurePosixPath:
        """Where the caller puts the instruction, which so stays out of the process list."""
        return self.kit.root / f"{self.id}.md"

    def run(self, agent: str, model: str | None, limit: float | None, flags: Sequence[str]) -> str:
        """A command that works in the current folder. One of the caller's flags replaces ours of that name."""
        ours = [f"--agent={agent}", *UNATTENDED]
        ours += [f"--model={model}"] if model else []
        ours += [f"--max-time={working_time(limit)}"] if limit else []
        given = {_setting(flag) for flag in flags}
        kept = [flag for flag in ours if _setting(flag) not in given]
        return self._harness("run", f"--run-id={self.id}", f"--task=@{self.goal}", *kept, *flags) + " </dev/null"

    def collect(self, folder: PurePosixPath) -> str:
        """A script that ends the run if it is live, and puts `trajectory.json` and `run/` in the folder."""
        trajectory, copy = folder / "trajectory.json", quote(folder / "run")
        return self.kit.script(
            self._harness("stop", self.id, "--force", "--if-live"),
            f"rm -rf {copy} && cp -R {quote(self.kit.root / 'runs' / self.id)} {copy} || exit",
            self._harness("export", self.id, "--format=atif", f"--output={trajectory}") + " || exit",
            f"chmod -R a+rX {copy} {quote(trajectory)}",
        )

    def _harness(self, *words: str) -> str:
        return shlex.join(["lh-harness", *words, f"--runs-root={self.kit.root / 'runs'}"])


def quote(path: PurePosixPath | str) -> str:
    return shlex.quote(str(path))


def _setting(flag: str) -> str:
    return flag.partition("=")[0].replace("--no-", "--", 1)
