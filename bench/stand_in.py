"""A run whose `claude` is the stand-in of lh-mock-model, which shows what the harness itself takes."""

import json
import os
import random
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from bench import BenchmarkError, linux
from bench.run import MODEL, Run, cleared_environment
from bench.work import Role, Script, Turn

ROLES: dict[str, Role] = {
    "manager": "manager",
    "cli_executor": "executor",
    "cli_auditor": "auditor",
    "final_response": "reply",
}
USAGE = {"input_tokens": 300, "cache_creation_input_tokens": 100, "cache_read_input_tokens": 600, "output_tokens": 50}
RESULT_BYTES = 100_000
EPISODES_AT_ONCE = 16


@dataclass(frozen=True)
class Overhead:
    #: From launch to exit.
    seconds: float
    #: From launch to exit, less the agents' time, divided by the steps.
    seconds_a_round: float
    #: From each executor's start to the next one's, less the agents' time.
    rounds: list[float]
    #: From launch to the first executor's start, less the agents' time.
    start: float
    #: Of all processes, the stand-ins included, divided by the steps.
    cpu_seconds_a_round: float
    memory_bytes: int
    largest_prompt: int


def measure(run: Run, stand_in: Path, flags: Sequence[str] = (), **variables: str) -> Overhead:
    log = run.temp / "episodes"
    log.unlink(missing_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        launched = time.time_ns()
        variables = {**variables, "STAND_IN_PORT": str(listener.getsockname()[1]), "STAND_IN_LOG": str(log)}
        process = run.start(stand_in, variables, flags)
        serving = pool.submit(_serve, listener, run, process)
        try:
            ending = run.finish(process)
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            helpers, largest_prompt = serving.result()

    lines = [line.split() for line in log.read_text().splitlines()]
    if len(lines) != len(run.script.episodes):
        raise BenchmarkError(f"{len(run.script.episodes)} episodes began, but {len(lines)} logged their time")
    in_agents, starts = 0, []
    for role, start, end in lines:
        if ROLES[role] == "executor":
            starts.append(int(start) - in_agents)
        in_agents += int(end) - int(start)
    steps = run.script.work.steps
    return Overhead(
        seconds=ending.seconds,
        seconds_a_round=(ending.seconds - in_agents / 1e9) / steps,
        rounds=[(later - earlier) / 1e9 for earlier, later in pairwise(starts)],
        start=(starts[0] - launched) / 1e9,
        cpu_seconds_a_round=ending.cpu_seconds / steps,
        memory_bytes=ending.peak_bytes + helpers,
        largest_prompt=largest_prompt,
    )


def alone(script: Script, workspace: Path, stand_in: Path) -> float:
    """The time of one agent that does every step, with no harness."""
    began = time.monotonic()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        env = cleared_environment(workspace) | {"LH_HARNESS_ROLE": "cli_executor", "STAND_IN_LOG": os.devnull}
        env["STAND_IN_PORT"] = str(listener.getsockname()[1])
        agent = subprocess.Popen(
            [stand_in], cwd=workspace, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        with listener.accept()[0] as connection, connection.makefile("rb") as request:
            request.read()
            turns = [script.turn("executor", "") for _ in range(script.steps())]
            time.sleep(sum(turn.seconds for turn in turns))
            connection.sendall(f"{'; '.join(turn.command or ':' for turn in turns)}\n".encode())
    if agent.wait() != 0:
        raise BenchmarkError("the bare agent failed")
    return time.monotonic() - began


def _serve(listener: socket.socket, run: Run, process: linux.Process) -> tuple[int, int]:
    """Answers episodes until the listener is shut. Gives the most memory that helpers held, and the largest prompt."""
    helpers = largest_prompt = 0
    try:
        with ThreadPoolExecutor(EPISODES_AT_ONCE) as pool:
            while connection := _accept(listener):
                with connection.makefile("rb") as request:
                    role, prompt = ROLES[request.readline().decode().strip()], request.read()
                largest_prompt = max(largest_prompt, len(prompt))
                helpers = max(helpers, linux.helpers_bytes(process.pid, run.claude))
                turn = run.script.turn(role, prompt.decode())
                pending = f"{turn.command or ''}\n"
                if role == "executor" and run.script.steps_done == 1 and run.script.work.flood:
                    for events in _flood(run.script.work.flood):
                        connection.sendall((pending + events).encode())
                        pending = ""
                    helpers = max(helpers, linux.helpers_bytes(process.pid, run.claude))
                if turn.seconds:
                    pool.submit(_answer, connection, pending, turn)
                else:
                    _answer(connection, pending, turn)
    except Exception:
        process.stop()
        raise
    return helpers, largest_prompt


def _answer(connection: socket.socket, command: str, turn: Turn) -> None:
    with connection:
        time.sleep(turn.seconds)
        connection.sendall((command + _episode(turn)).encode())


def _accept(listener: socket.socket) -> socket.socket | None:
    try:
        return listener.accept()[0]
    except OSError:
        return None


def _episode(turn: Turn) -> str:
    """An episode in Claude Code's `stream-json` format."""
    start = _event(type="system", subtype="init", model=MODEL)
    call = _tool_call("call", turn.command, turn.output) if turn.command else ""
    reply = _assistant("reply", {"type": "text", "text": turn.reply})
    end = _event(type="result", subtype="success", is_error=False, result=turn.reply, usage=USAGE, total_cost_usd=0.01)
    return start + call + reply + end


def _flood(size: int) -> Iterator[str]:
    """Tool calls that print at least `size` bytes of a build's log."""
    numbers = random.Random(0)
    log = "".join(f"compiled unit {numbers.getrandbits(64):016x} in {n % 997} ms\n" for n in range(50_000))
    for call in range(-(-size // RESULT_BYTES)):
        start = numbers.randrange(len(log) - RESULT_BYTES)
        yield _tool_call(f"build_{call}", f"make unit-{call}", log[start : start + RESULT_BYTES])


def _tool_call(name: str, command: str, output: str) -> str:
    call = _assistant(name, {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": command}})
    result = {"type": "tool_result", "tool_use_id": name, "content": output}
    return call + _event(type="user", message={"role": "user", "content": [result]})


def _assistant(name: str, block: dict[str, object]) -> str:
    return _event(type="assistant", message={"id": name, "role": "assistant", "content": [block], "usage": USAGE})


def _event(**fields: object) -> str:
    return json.dumps({**fields, "session_id": "5e55107a-0000-4000-8000-000000000000"}) + "\n"
