"""How much of each request a provider could read from its cache."""

import bisect
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bench.model import Request
from bench.work import Role

#: Claude Code's first system block is a header for the provider that differs between episodes, and is not prompt.
ATTRIBUTION = "x-anthropic-billing-header:"


@dataclass(frozen=True)
class Reuse:
    """The bytes of one request."""

    role: Role
    sent: int
    #: The longest start that it has in common with an earlier request.
    repeated: int
    #: The longest start that is the same as an earlier request up to one of that request's cache marks.
    marked: int


def reuse(requests: Sequence[Request]) -> list[Reuse]:
    earlier: list[bytes] = []
    marks: set[bytes] = set()
    result = []
    for request in requests:
        text, known, marked, new_marks = b"", 0, 0, set()
        for block, is_mark in _blocks(request.body):
            text += block
            if text in marks:
                known = len(text)
            # A provider looks in its cache only from the request's own marks backwards.
            if is_mark:
                marked = known
                new_marks.add(text)
        marks |= new_marks

        # In sorted order, the text with the longest common start is a neighbour.
        place = bisect.bisect(earlier, text)
        repeated = max((_common(text, other) for other in earlier[max(place - 1, 0) : place + 1]), default=0)
        earlier.insert(place, text)
        result.append(Reuse(request.role, request.size, repeated, marked))
    return result


def _blocks(body: dict[str, Any]) -> Iterator[tuple[bytes, bool]]:
    """The parts of a Messages request in the order of a provider's cache, and whether each has a cache mark."""
    system = [block for block in _content(body.get("system", [])) if not block["text"].startswith(ATTRIBUTION)]
    said = [{"role": turn["role"], **block} for turn in body["messages"] for block in _content(turn["content"])]
    # A reply's schema is not in the prompt's text, but a change of it voids the cache.
    schema = [form] if (form := body.get("output_config", {}).get("format")) else []
    blocks = [*body.get("tools", []), *schema, *system, *said]
    for block in blocks:
        content = {key: value for key, value in block.items() if key != "cache_control"}
        # A mark on the request as a whole stands for one on its last block.
        is_mark = "cache_control" in block or ("cache_control" in body and block is blocks[-1])
        yield json.dumps(content, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode(), is_mark


def _content(content: str | list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _common(one: bytes, other: bytes) -> int:
    sizes = range(1, min(len(one), len(other)) + 1)
    return bisect.bisect_left(sizes, True, key=lambda size: one[:size] != other[:size])
