"""The scripted work: what each role does and says, in the reply format of either tool."""

import json
import re
from dataclasses import dataclass
from typing import Literal

Tool = Literal["python", "ours"]
Role = Literal["manager", "executor", "auditor", "reply"]
#: Who plans for our harness: a manager at each step, a manager who queues, `--quick` or `--plan`.
Planner = Literal["each", "queue", "quick", "plan"]

GOAL = "Write the numbered parts, one in each step. Each goes in its own text file, and holds one line with its number."
USER_CHECK = 'echo >>"$CHECK_LOG"; test -s part-1.txt'
STEPS_A_TURN = 8
FILLER = " The other files stay as they were, and nothing here needs a decision from the user."


@dataclass(frozen=True)
class Work:
    steps: int
    #: Whether the first plan holds every requirement. Otherwise each plan adds one.
    whole_contract: bool = False
    #: Whether each requirement has its own file and a check of it. Otherwise the steps rewrite ten files in turn.
    own_checks: bool = False
    #: Whether each of those checks names the file that it covers.
    covers: bool = False
    #: Bytes of tool output that the first executor prints.
    flood: int = 0
    planner: Planner = "each"

    def planned_at(self, step: int) -> list[int]:
        """The requirements that the plan of this step adds."""
        if not self.whole_contract:
            return [step]
        return list(range(1, self.steps + 1)) if step == 1 else []

    def file(self, step: int) -> str:
        return f"part-{step if self.own_checks else step % 10}.txt"

    def files(self) -> dict[str, str]:
        """What the finished work consists of."""
        return {self.file(step): f"part {step}\n" for step in range(1, self.steps + 1)}


@dataclass(frozen=True)
class Turn:
    """One episode: its reply, and the shell command that it first runs as a tool call, if any."""

    reply: str
    command: str | None = None
    output: str = ""
    #: How long it takes before it does either.
    seconds: float = 0


class Script:
    """Plays every role of one run, whose episodes come one after another."""

    def __init__(self, work: Work, tool: Tool) -> None:
        self.work = work
        self.tool = tool
        self.steps_done = 0
        self.episodes: list[Role] = []

    def steps(self) -> int:
        """How many executors the work takes."""
        return self.work.steps

    def is_fair(self, steps: int, audits: int) -> bool:
        """Whether a run with that many executors and audits did the work, and no more."""
        return steps == self.steps() and audits >= steps

    def files(self) -> dict[str, str]:
        return self.work.files()

    def checklist(self) -> str:
        return "".join(f"- [ ] {self._text(n)} (check: `{self._check(n)}`)\n" for n in range(1, self.work.steps + 1))

    def turn(self, role: Role, prompt: str) -> Turn:
        self.episodes.append(role)
        match role:
            case "manager":
                return Turn(self._plan())
            case "executor":
                self.steps_done += 1
                return self._execute(self.steps_done)
            case "auditor":
                return self._audit(prompt)
            case "reply":
                return Turn(self._reply())

    def _reply(self) -> str:
        return f"All {self.work.steps} parts are written, and each was read back."

    def _plan(self) -> str:
        step = self.steps_done + 1
        thought = f"{self.steps_done} of {self.work.steps} parts are verified.{FILLER * 2}"
        if step > self.work.steps:
            return self._either(
                f"Current task state:\n{thought}\nNext: done\nEvery part was audited.",
                {"summary": thought, "next": "done"},
            )
        new = self.work.planned_at(step)
        lines = "".join(f"- R{n}: {self._text(n)} {self._check(n) if self.work.own_checks else ''}\n" for n in new)
        contract = f"Task contract:\n{lines}" if new else ""
        goal = self._step(step)["goal"]
        queues = self.work.planner == "queue"
        last = min(step + STEPS_A_TURN - 1, self.work.steps) if queues else step
        return self._either(
            f"Current task state:\n{thought}\n{contract}Dependency assessment:\nNone.\nNext: cli\nTask: {goal}",
            {
                "summary": thought,
                "requirements": [self._requirement(n) for n in new],
                "next": "cli",
                "steps": [self._step(n) for n in range(step, last + 1)],
                "then": "done" if queues and last == self.work.steps else "manager",
            },
        )

    def _step(self, n: int) -> dict[str, object]:
        return {"goal": f"Write part {n} to {self.work.file(n)}.", "requirements": [f"R{n}"], "changes_files": True}

    def _execute(self, step: int) -> Turn:
        file = self.work.file(step)
        return Turn(f"I wrote part {step} to {file}.{FILLER * 2}", f"echo 'part {step}' >{file}")

    def _audit(self, prompt: str) -> Turn:
        # Only our harness has an audit before the work, and one at the end that asks about earlier steps again.
        asked = prompt.partition("# Judge these")[2].partition("\n# ")[0]
        evidence = "Its file holds the line, and nothing else."
        thought = f"I read the work as its user would.{FILLER * 2}"
        verdicts = [
            {"requirement": name, "evidence": evidence, "status": "pass"}
            for name in re.findall(r"^- (R\d+)\b", asked, re.MULTILINE)
        ]
        answer: dict[str, object] = {"summary": thought, "integrity": "clean", "contract": "aligned"}
        if self.tool == "ours" and '"reply"' in prompt:
            answer["reply"] = self._reply()
        one_verdict = [{"requirement": f"R{self.steps_done}", "evidence": evidence, "status": "pass"}]
        reply = self._either(
            f"Status: complete\nIntegrity: clean\nContract audit: aligned\n\n{thought} {evidence}",
            {**answer, "verdicts": verdicts if self.tool == "ours" else one_verdict},
        )
        if not self.steps_done:
            return Turn(reply, "ls")
        return Turn(reply, f"cat {self.work.file(self.steps_done)}", f"part {self.steps_done}")

    def _text(self, n: int) -> str:
        return f"Part {n} has been written to {self.work.file(n)}, as one line."

    def _check(self, n: int) -> str:
        return f"echo >>\"$CHECK_LOG\"; grep -qx 'part {n}' {self.work.file(n)}"

    def _requirement(self, n: int) -> dict[str, object]:
        requirement: dict[str, object] = {"id": f"R{n}", "text": self._text(n)}
        if self.work.covers:
            requirement["check"] = json.dumps({"command": self._check(n), "covers": [self.work.file(n)]})
        elif self.work.own_checks:
            requirement["check"] = self._check(n)
        return requirement

    def _either(self, prose: str, answer: dict[str, object]) -> str:
        """This tool's form of a reply. The shorter form is filled up, so that both have the same size."""
        size = len(json.dumps(answer))
        if self.tool == "python":
            return prose + _filler(size - len(prose))
        return json.dumps({**answer, "summary": f"{answer['summary']}{_filler(len(prose) - size)}"})


class Renaming(Script):
    """Plays a follow-up to finished work: it renames the last part, whose verified check names the file."""

    NEW = "part-last.txt"

    def __init__(self, work: Work) -> None:
        super().__init__(work, "ours")
        self.old, self.id = work.file(work.steps), f"R{work.steps}"
        self.message = f"Rename {self.old} to {self.NEW}."

    def steps(self) -> int:
        return 1

    def files(self) -> dict[str, str]:
        return {name.replace(self.old, self.NEW): text for name, text in self.work.files().items()}

    def _plan(self) -> str:
        amended = json.loads(json.dumps(self._requirement(self.work.steps)).replace(self.old, self.NEW))
        step = {"goal": self.message, "requirements": [self.id], "changes_files": True}
        plan = {"summary": self.message, "requirements": [amended], "next": "cli", "steps": [step], "then": "done"}
        return json.dumps(plan)

    def _execute(self, step: int) -> Turn:
        return Turn(f"I renamed it.{FILLER * 2}", f"mv {self.old} {self.NEW}")

    def _audit(self, prompt: str) -> Turn:
        return Turn(json.dumps(json.loads(super()._audit(prompt).reply) | {"approved_changes": [self.id]}), "ls")


def _filler(size: int) -> str:
    return (FILLER * (size // len(FILLER) + 1))[: max(size, 0)]
