"""The figures of one benchmark run, and what they were taken on."""

import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench import ROOT
from bench.cache import Reuse
from bench.programs import Programs
from bench.run import cleared_environment

Unit = Literal["bytes", "seconds", "count"]


@dataclass(frozen=True)
class Figure:
    label: str
    unit: Unit
    #: The Python tool's figure, or that of `peer_name`.
    peer: float | None
    ours: float
    #: The target: at most this many times the peer's figure.
    ratio: float | None = None
    #: The target: at most this much.
    limit: float | None = None
    peer_name: str | None = None

    def met(self) -> bool | None:
        """None if there is no target, or no peer to take it from."""
        if self.ratio and self.peer:
            return self.ours <= self.ratio * self.peer
        return self.ours <= self.limit if self.limit else None


@dataclass
class Results:
    machine: str
    versions: list[str]
    load_before: float
    figures: list[Figure] = field(default_factory=list)
    #: By tool and backend, each request to the model.
    requests: dict[str, list[Reuse]] = field(default_factory=dict)
    #: By the size of the runs, the seconds of each command.
    commands: dict[str, dict[str, float]] = field(default_factory=dict)


def blank(programs: Programs, scratch: Path) -> Results:
    def says(*command: str | Path) -> str:
        return subprocess.check_output(command, cwd=scratch, env=cleared_environment(scratch), text=True).strip()

    def version(program: str | Path) -> str:
        return says(program, "--version").split()[-1]

    pins = json.loads((ROOT / "scripts/agents/package.json").read_text())["dependencies"]
    cpu = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    machine = (
        f"{len(os.sched_getaffinity(0))} cores of {cpu[1] if cpu else platform.machine()}, {memory / 1e9:.0f} GB, "
        f"Linux {'.'.join(platform.release().split('.')[:2])}, {says('df', '--output=fstype', '.').split()[-1]}"
    )
    versions = [
        f"lh-harness {version(programs.ours)}",
        f"the Python tool {version(programs.python)} on Python {platform.python_version()}",
        f"Claude Code {pins['@anthropic-ai/claude-code']}",
        f"git {version('git')}",
    ]
    return Results(machine, versions, os.getloadavg()[0])
