"""What `record` stores of a program's markers, read here by the format's description alone."""
import collections
import glob
import os
import pathlib
import re
import struct

import pytest

from support import product
from support.recording import need_perf_events, perf_samples, running, wait_until

KINDS = ["begin", "end", "instant", "value", "still open", "abandoned"]
Marker = collections.namedtuple("Marker", "kind name value time pid tid")


@pytest.fixture(scope="module")
def marks(compile_program):
    need_perf_events()
    return compile_program("clock/programs/marks.c", library=True)


def marker_payloads(path):
    data = pathlib.Path(path).read_bytes()
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, length = struct.unpack_from("IHH", data, at)
        if kind == 65 and data[at + 8:at + 20] == b"PMUSCOPE" + struct.pack("HH", 5, 1):
            yield data[at + 24:at + 24 + struct.unpack_from("I", data, at + 20)[0]]
        at += length


def read_markers(path="perf.data"):
    """All but the repeats, and the number dropped."""
    markers, dropped = [], 0
    for payload in marker_payloads(path):
        pid, tid, lost = struct.unpack_from("IIQ", payload)
        dropped += lost
        at = 16
        while at < len(payload):
            number, time = struct.unpack_from("<BQ", payload, at)
            kind, name, value, at = KINDS[number], None, None, at + 9
            if kind == "value":
                value, at = struct.unpack_from("<d", payload, at)[0], at + 8
            if kind not in ("end", "abandoned"):
                name = payload[at:payload.index(0, at)].decode()
                at += len(name) + 1
            if kind != "still open":
                markers.append(Marker(kind, name, value, time, pid, tid))
    return markers, dropped


def count_begun(markers):
    return collections.Counter(marker.name for marker in markers if marker.kind == "begin")


def assert_samples_are_in_their_regions(pmuscope, path="perf.data", at_least=30):
    samples = pmuscope.json_lines("script", "-i", path)
    for region in ("ping", "pong"):
        inside = [sample for sample in samples if sample.get("region") == region]
        right = [sample for sample in inside
                 if f"in_{region}" in (frame.get("symbol") for frame in sample["stack"])]
        assert len(inside) >= at_least and len(right) >= 0.99 * len(inside) - 1
    return samples


def test_every_kind_is_stored_from_the_first_marker_on(pmuscope, marks):
    pmuscope("record", marks, "kinds")
    markers, dropped = read_markers()
    assert [marker[:3] for marker in markers] == [
        ("begin", "changing", None), ("instant", "x" * 127, None), ("begin", "", None),
        ("value", "depth", -2.5), ("end", None, None), ("end", None, None),
        ("begin", "left open", None), ("abandoned", None, None)]
    assert dropped == 0 and sorted(markers, key=lambda marker: marker.time) == markers


@pytest.mark.threads
@pytest.mark.parametrize("options", [[], ["-z", "-k", "realtime"]])
def test_samples_fall_in_the_regions_that_they_ran_in(pmuscope, marks, options):
    pmuscope("record", "-F", 2999, *options, marks, "alternate", 400)
    samples = assert_samples_are_in_their_regions(pmuscope, at_least=400)
    assert len(perf_samples()) == len(samples)


def test_threads_forks_and_execs_keep_their_own_regions(pmuscope, marks):
    pmuscope("record", marks, "family", 300)
    markers, _ = read_markers()
    assert count_begun(markers) == {"parent": 1, "thread": 300, "child": 1, "before exec": 1,
                                    "changing": 1, "": 1, "left open": 1}
    assert len({marker.tid for marker in markers}) == 302
    child = [marker for marker in markers if marker.pid != markers[0].pid]
    assert [marker.name or marker.kind for marker in child[:5]] == [
        "child", "end", "before exec", "abandoned", "changing"]


def test_overflow_is_counted_and_keeps_regions_whole(pmuscope, marks):
    result = pmuscope("record", marks, "flood", 50000)
    markers, dropped = read_markers()
    begun = count_begun(markers)
    assert begun["nested"] == 63 and 20000 < begun["flood"] < 50000
    assert begun["nested"] + begun["flood"] + dropped == 50100
    assert sum(marker.kind == "end" for marker in markers) == sum(begun.values())
    assert f"{dropped} markers were dropped" in result.stderr


def test_markers_in_signal_handlers_nest_or_are_counted(pmuscope, marks):
    made = int(pmuscope("record", marks, "interrupted", 10).stdout.split()[-1])
    markers, dropped = read_markers()
    assert sum(count_begun(markers).values()) + dropped == made
    assert {marker.kind for marker in markers} == {"begin", "end"}


def test_only_the_first_marker_makes_system_calls(pmuscope, marks):
    if product.run(marks, "confined", 1000, status=None).returncode == 77:
        pytest.skip("seccomp filters are not allowed here")
    product.run(marks, "confined", 1000)
    pmuscope("record", marks, "confined", 1000)
    assert count_begun(read_markers()[0])["confined"] == 1000


def test_markers_do_no_harm_under_a_file_size_limit_or_a_stale_variable(marks):
    product.run("sh", "-c", f"ulimit -f 8; exec {marks} kinds")
    pathlib.Path("other").write_text("untouched")
    product.run(marks, "kinds", env={**os.environ, "PMUSCOPE_MARKERS": "other"})
    assert pathlib.Path("other").read_text() == "untouched"


def has_markers(path):
    return os.path.exists(path) and any(marker_payloads(path))


def test_attaching_later_and_again_after_a_killed_recorder(pmuscope, marks):
    with running(marks, "alternate", 60000) as target:
        wait_until(lambda: "pmuscope" in pathlib.Path(f"/proc/{target.pid}/maps").read_text())
        attach = ("record", "-p", target.pid)
        with running(pmuscope.path, *attach, "-o", "first", "sh", "-c", "echo ready; sleep 60"):
            wait_until(lambda: has_markers("first"))
            assert "another recorder has them" in pmuscope(*attach, "true").stderr
        pmuscope(*attach, "-F", 2999, "sleep", 0.4)
    assert set(count_begun(read_markers()[0])) == {"ping", "pong"}
    assert_samples_are_in_their_regions(pmuscope, at_least=5)


@pytest.mark.parametrize("wrapper", [[], ["unshare", "--pid", "--fork", "--mount-proc"]],
                         ids=["plain", "in a pid namespace"])
def test_a_process_that_first_marks_after_the_attach(pmuscope, marks, wrapper):
    if wrapper and product.run(*wrapper, "true", status=None).returncode != 0:
        pytest.skip("pid namespaces are not allowed here")
    with running(*wrapper, marks, "late", 60000) as target:
        pid = target.pid
        if wrapper:
            pid = int(pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text())
        with running(pmuscope.path, "record", "-p", pid, "sh", "-c",
                     "echo ready; touch go; sleep 60") as recorder:
            wait_until(lambda: has_markers("perf.data"))
            recorder.terminate()
            recorder.wait(timeout=60)
    assert {marker.tid for marker in read_markers()[0]} == {pid}


def test_each_switched_file_has_the_regions_of_its_samples(pmuscope, marks):
    pmuscope("record", "--switch-output=0.25s", marks, "alternate", 600)
    files = sorted(glob.glob("perf.data.2*"))
    assert len(files) >= 2
    for path in files:
        for sample in pmuscope.json_lines("script", "-i", path):
            if any(frame.get("symbol") == "in_ping" for frame in sample["stack"]):
                assert sample.get("region") == "ping"


def test_the_example_is_reported_by_region(pmuscope, marks):
    pmuscope("record", product.ROOT / "build/example-mark")
    assert count_begun(read_markers()[0]) == {"request": 200, "generate": 200, "sort": 200}
    report = pmuscope("report", "--sort", "region").stdout
    assert re.search(r"p50.*p99", report) and re.search(r"^(?=.*\bsort\b).*\b200\b", report, re.M)
    folded = pmuscope("export", "--format", "folded", "--region", "sort").stdout
    assert "compare" in folded and "rand_r" not in folded
