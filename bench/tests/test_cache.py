from bench.cache import ATTRIBUTION, reuse
from bench.model import Request

MARK = {"cache_control": {"type": "ephemeral"}}
TOOL = {"name": "shell"}
TOOL_BYTES = len('{"name":"shell"}')
SYSTEM_BYTES = len('{"text":"rules","type":"text"}')
PROMPT_OPENING = len('{"role":"user","text":"')


def request(prompt, *, tools=(TOOL,), mark=MARK, header="", **more):
    system = [{"type": "text", "text": ATTRIBUTION + header}, {"type": "text", "text": "rules", **mark}]
    body = {"messages": [{"role": "user", "content": prompt}], "system": system, "tools": list(tools), **more}
    return Request("manager", 1000, body)


def last(*requests):
    result = reuse(requests)[-1]
    return result.repeated, result.marked


def test_the_first_request_repeats_nothing():
    assert last(request("a")) == (0, 0)


def test_a_repeat_runs_into_a_block_but_a_mark_ends_with_one():
    fixed = TOOL_BYTES + SYSTEM_BYTES
    assert last(request("step 1", header="x"), request("step 2", header="y")) == (fixed + PROMPT_OPENING + 5, fixed)


def test_any_earlier_request_counts():
    others = [request("aaa"), request("stop"), request("zzz")]
    assert last(request("step 1"), *others, request("step 2")) == last(request("step 1"), request("step 2"))


def test_other_tools_spoil_all_that_follows():
    assert last(request("a"), request("a", tools=[{"name": "read"}])) == (len('{"name":"'), 0)


def test_both_requests_need_a_mark():
    assert last(request("a", mark={}), request("a"))[1] == 0
    assert last(request("a"), request("a", mark={}))[1] == 0


def test_a_mark_on_the_request_covers_all_of_it():
    repeated, marked = last(request("a", mark={}, **MARK), request("a", mark={}, **MARK))
    assert repeated == marked > TOOL_BYTES + SYSTEM_BYTES


def test_another_schema_voids_the_cache():
    one, other = ({"format": {"schema": name}} for name in "ab")
    assert last(request("a", output_config=one), request("a", output_config=one))[1] > 0
    assert last(request("a", output_config=one), request("a", output_config=other))[1] == 0
