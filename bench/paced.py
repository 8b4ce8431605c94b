"""Work whose episodes take time, as a model's do, and may overlap."""

import dataclasses
import json
import re
from typing import Literal

from bench.work import FILLER, Role, Script, Tool, Turn, Work

#: How steps bear on each other: not at all, each on the last, or every third by adding a line to one file.
Shape = Literal["independent", "chain", "conflicts"]

SECONDS: dict[Role, float] = {"executor": 2.0, "auditor": 0.8, "manager": 0.4, "reply": 0.4}
SHARED = "part-list.txt"


class Paced(Script):
    """Our executors are told apart by their prompts, since they start in any order."""

    def __init__(self, work: Work, tool: Tool, shape: Shape, pace: float) -> None:
        super().__init__(work, tool)
        self.shape, self.pace = shape, pace
        self.done: set[int] = set()

    def is_fair(self, steps: int, audits: int) -> bool:
        # Lanes that are ready together share an audit, and a step that conflicts is done again.
        return self.work.steps <= steps <= self.work.steps + len(self._listed()) and audits > 0

    def files(self) -> dict[str, str]:
        lines = "".join(f"part {n}\n" for n in self._listed())
        return self.work.files() | ({SHARED: lines} if lines else {})

    def turn(self, role: Role, prompt: str) -> Turn:
        if role == "executor":
            self.episodes.append(role)
            named = re.search(r"^- R(\d+) \[", prompt.partition("# Your step")[2], re.MULTILINE)
            step = int(named[1]) if named and self.tool == "ours" else len(self.done) + 1
            self.done.add(step)
            self.steps_done = len(self.done)
            turn = self._execute(step)
        else:
            turn = super().turn(role, prompt)
        return dataclasses.replace(turn, seconds=SECONDS[role] * self.pace)

    def _listed(self) -> range:
        return range(3, self.work.steps + 1, 3) if self.shape == "conflicts" else range(0)

    def _execute(self, step: int) -> Turn:
        command = f"echo 'part {step}' >{self.work.file(step)}"
        if step in self._listed():
            command += f"; echo 'part {step}' >>{SHARED}"
        if self.shape == "chain" and step > 1:
            command = f"test -s {self.work.file(step - 1)} && {command}"
        return Turn(f"I wrote part {step}.{FILLER * 2}", command)

    def _audit(self, prompt: str) -> Turn:
        turn = super()._audit(prompt)
        if self.tool == "python":
            return turn
        # The last step that was done may still be in its lane.
        judged = [verdict["requirement"] for verdict in json.loads(turn.reply)["verdicts"]]
        return Turn(turn.reply, f"cat {self.work.file(int(judged[0][1:]))}" if judged and self.done else "ls")

    def _requirement(self, n: int) -> dict[str, object]:
        needs = [f"R{n - 1}"] if self.shape == "chain" and n > 1 else []
        return super()._requirement(n) | {"depends_on": needs}
