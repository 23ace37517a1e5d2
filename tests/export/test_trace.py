"""export --format trace."""
import collections
import decimal
import json

import pytest

from support import perfdata, staged
from support.staged import MILLISECOND, START


def trace(pmuscope, *options, **more):
    """The events, with times in nanoseconds."""
    output = pmuscope("export", "--format", "trace", *options, **more).stdout
    events = json.loads(output, parse_float=decimal.Decimal)["traceEvents"]
    return [{**event, **{key: event[key] * 1000 for key in ("ts", "dur") if key in event}}
            for event in events]


def slices(events, category):
    """(stack, start, end) in milliseconds from the start. Each track's must nest, in order."""
    stacks, latest, found = collections.defaultdict(list), {}, []
    for event in (event for event in events if event["ph"] in "BE"):
        stack = stacks[event["tid"]]
        assert event["ts"] >= latest.get(event["tid"], 0)
        latest[event["tid"]] = event["ts"]
        if event["ph"] == "B":
            stack.append(event)
            continue
        if stack[-1]["cat"] == category:
            times = ((each["ts"] - START) / MILLISECOND for each in (stack[-1], event))
            found.append((";".join(each["name"] for each in stack), *times))
        stack.pop()
    assert not any(stacks.values())
    return found


def samples(events):
    return [event for event in events if event["ph"] == "i" and event["cat"] != "marker"]


@pytest.mark.threads
def test_times_of_a_real_run_equal_scripts(pmuscope, real_run):
    events = trace(pmuscope, "-i", real_run)
    script = pmuscope("script", "-i", real_run, "--ns", "-G", "-F", "tid,time,period").stdout
    expected = [tuple(int(word.strip(":").replace(".", "")) for word in line.split())
                for line in script.splitlines()]
    assert len(expected) > 200
    assert expected == [(each["tid"], each["ts"], each["args"]["period"])
                        for each in samples(events)]
    assert any(stack.endswith("main;parse") for stack, _, _ in slices(events, "cpu-clock:u"))


def test_slices_last_while_a_function_is_on_the_stack(pmuscope, play):
    found = slices(trace(pmuscope), "cpu-clock")
    assert {("main", 0, 900), ("main;parse", 0, 400),
            ("main;descend;descend;descend;solve", 400, 700),
            ("main;wrapper;tucked_in", 700, 900), ("render", 900, 1000),
            ("render;</script><img src=x>", 990, 1000)} <= set(found)
    assert len(found) == 10
    assert len(slices(trace(pmuscope, "--no-inline"), "cpu-clock")) == 9


def test_a_pause_ends_the_slices(pmuscope, cast):
    stage = staged.Stage(cast).samples(5, "[cut];parse")
    stage.time += 20 * MILLISECOND
    stage.samples(5, "[cut];parse").write()
    assert slices(trace(pmuscope), "cpu-clock") == [
        ("[cut];parse", 0, 5), ("[cut]", 0, 5), ("[cut];parse", 25, 30), ("[cut]", 25, 30)]


def test_a_wait_lasts_until_its_sample_on_a_track_of_its_own(pmuscope, waits):
    events = trace(pmuscope)
    assert slices(events, "off-cpu") == [
        ("main;parse", 0, 400), ("main;render", 400, 600), ("main", 0, 600),
        ("main;parse", 700, 1000), ("main", 700, 1000)]
    assert slices(events, "cpu-clock") == [("main;solve", 601, 700), ("main", 601, 700)]


def test_each_measure_of_a_thread_has_a_named_track(pmuscope, play):
    events = trace(pmuscope)
    names = {event["tid"]: event["args"]["name"] for event in events
             if event.get("name") == "thread_name"}
    tracks = collections.Counter((names[event["tid"]], event["cat"]) for event in samples(events))
    assert tracks == {
        ("app", "cpu-clock"): 900, ("painter", "cpu-clock"): 100,
        ("app 1: page-faults", "page-faults"): 7}


def marks(events):
    return [(event["name"], (event["ts"] - START) / MILLISECOND, event.get("dur", 0) / MILLISECOND)
            for event in events if event.get("cat") == "marker"]


def test_markers_and_counters(pmuscope, play):
    events = trace(pmuscope)
    assert marks(events) == [("load", 0, 400), ('"<b>think', 500, 200), ("tick", 450, 0)]
    assert [(event["name"], (event["ts"] - START) / MILLISECOND, event["args"])
            for event in events if event["ph"] == "C"] == [
        ("queue", 100, {"value": 2.5}), ("GPU gt0 actual_mhz", 0, {"MHz": 300}),
        ("GPU gt0 actual_mhz", 600, {"MHz": 2400})]


def test_filters_apply_to_markers(pmuscope, play):
    middle = trace(pmuscope, "--time", "+300ms,+460ms")
    assert marks(middle) == [("load", 300, 100), ("tick", 450, 0)]
    assert marks(trace(pmuscope, "--tid", "2")) == []


def test_a_pipe_gives_the_same_trace(pmuscope, play):
    piped = perfdata.pipe_form(play.events, play.records)
    assert trace(pmuscope, "-i", "-", input=piped, text=False) == trace(pmuscope)


def test_a_full_disk_is_an_error(pmuscope, play):
    result = pmuscope("export", "--format", "trace", "-o", "/dev/full", status=1)
    assert "No space" in result.stderr
