"""`branches`, and `script -F brstack`."""
import collections
import csv
import shutil

import pytest

from support import product
from support.branch_recording import (ANY_CALL, BRS, COMMON_ROUND, MISPREDICTED, PREDICTED,
                                      TEN_ROUNDS, WRONG_PATH, every_stack, symbol_addresses,
                                      write_recording)

KERNEL = 0xffffffff81000000


def corpus_files_with_branches():
    if not product.CORPUS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(f"no corpus at {product.CORPUS}"))]
    with open(product.CORPUS / "expected.tsv") as table:
        return [pytest.param(row, id=row["file"]) for row in csv.DictReader(table, delimiter="\t")
                if row["branch_entries"] != "0"]


@pytest.fixture(scope="module")
def branchy(compile_program):
    return compile_program("branch/programs/branchy.c", "-no-pie")


@pytest.fixture(scope="module")
def label(branchy):
    names = {address: name for name, address in symbol_addresses(branchy).items()}
    return lambda place: names[int(place["address"], 16)]


def entries_of(text):
    return [[entry.split("/")[:6] for entry in line.split()] for line in text.splitlines()]


@pytest.mark.parametrize("row", corpus_files_with_branches())
def test_corpus_entries_equal_perfs(pmuscope, perf, row):
    path = product.CORPUS / row["file"]
    ours = entries_of(pmuscope("script", "-i", path, "-F", "brstack").stdout)
    assert sum(map(len, ours)) == int(row["branch_entries"])

    report = pmuscope.json("branches", "-i", path, "--limit", "0")
    dropped = report["dropped"]
    assert report["branch_entries"] == int(row["branch_entries"])
    assert sum(edge["count"] for edge in report["edges"]) + dropped["wrong_path"] + \
        dropped["empty"] + dropped["doubled"] == report["branch_entries"]
    assert all(site["taken"] <= site["reached"] for site in report["conditional"])

    theirs = perf("script", "-f", "-i", path, "-F", "brstack", status=None)
    if not theirs.stdout.strip():
        pytest.skip(f"this perf cannot read {row['file']}")
    assert sorted(filter(None, ours)) == sorted(filter(None, entries_of(theirs.stdout)))


def test_a_known_loop(pmuscope, branchy, label):
    write_recording(branchy, every_stack())
    result = pmuscope("branches", "--json")
    assert result.stderr == ""
    report = pmuscope.json("branches")
    assert {(label(edge["from"]), label(edge["to"])): edge["count"] for edge in report["edges"]} \
        == {edge: 16 * count for edge, count in collections.Counter(TEN_ROUNDS).items()}
    assert {label(block["start"]): block["count"] for block in report["blocks"]} == \
        {"top": 150, "rare": 15, "dispatch": 150, "back": 150, "often": 135, "seldom": 15}
    assert {label(site["at"]): (site["taken"], site["reached"]) for site in report["conditional"]} \
        == {"likely": (135, 150), "again": (150, 150)}
    [call] = report["indirect"]
    assert call["kind"] == "indirect-call"
    assert [(target["to"]["symbol"], target["count"]) for target in call["targets"]] == \
        [("often", 144), ("seldom", 16)]


def test_mispredictions_are_unknown_unless_the_hardware_tells(pmuscope, branchy):
    write_recording(branchy, every_stack(), event=BRS)
    assert "mispredicted" not in pmuscope("branches", "--json").stdout
    text = pmuscope("branches").stdout
    assert "Mispredictions are unknown" in text and "90.0%" in text


def test_mispredictions(pmuscope, branchy, label):
    path = [(*edge, MISPREDICTED if edge[1] == "seldom" else PREDICTED) for edge in TEN_ROUNDS]
    write_recording(branchy, every_stack(path))
    [site] = pmuscope.json("branches")["most_mispredicted"]
    assert (label(site["at"]), site["mispredicted"], site["judged"]) == ("dispatch", 16, 160)
    assert "10.0%" in pmuscope("branches").stdout.partition("Most mispredicted")[2]


@pytest.mark.parametrize("stack, event, dropped", [
    (COMMON_ROUND[:1] + [("again", "top", WRONG_PATH)] + COMMON_ROUND[1:], None, {"wrong_path": 1}),
    ([(0, 0), (0, 0)] + COMMON_ROUND, None, {"empty": 2}),
    (COMMON_ROUND + 2 * COMMON_ROUND[:1], None, {"doubled": 1}),
    ([("often", "back"), ("likely", "dispatch")], None, {"impossible_ranges": 1}),
    ([("again", "top"), ("again", "top")], None, {"impossible_ranges": 1}),
    ([("again", "top"), ("again", "top")], BRS, {"holes": 1}),
    ([("again", "top"), (KERNEL, "back"), ("again", "top")], None, {"holes": 1}),
], ids=["wrong path", "empty", "doubled", "backward", "through a call", "brs", "from the kernel"])
def test_what_cannot_have_run_is_dropped_and_counted(pmuscope, branchy, stack, event, dropped):
    write_recording(branchy, [stack], **({"event": event} if event else {}))
    counts = pmuscope.json("branches")["dropped"]
    assert {reason: count for reason, count in counts.items() if count} == dropped
    assert pmuscope("branches").stderr.count("dropped") == 1


def test_stacks_of_calls_give_edges_but_no_blocks(pmuscope, branchy):
    write_recording(branchy, [3 * [("dispatch", "often")] + [("dispatch", "seldom")]],
                    branch_filter=ANY_CALL)
    report = pmuscope.json("branches")
    assert (len(report["indirect"][0]["targets"]), report["blocks"]) == (2, [])
    assert "only some kinds" in pmuscope("branches").stderr


def test_without_the_binary_behaviour_tells_the_kind(pmuscope, branchy, tmp_path):
    copy = tmp_path / "gone\x1b[2J"
    shutil.copy(branchy, copy)
    write_recording(copy, every_stack())
    copy.unlink()
    report = pmuscope.json("branches")
    assert [(site["taken"], site["reached"]) for site in report["conditional"]] == [(135, 150)]
    assert "kind" not in report["indirect"][0]
    assert "\x1b" not in pmuscope("branches").stdout


def test_filters_and_limit(pmuscope, branchy):
    write_recording(branchy, every_stack())
    assert [edge["from"]["symbol"]
            for edge in pmuscope.json("branches", "--symbols", "seldom")["edges"]] == ["seldom"]
    assert len(pmuscope.json("branches", "--limit", "2")["edges"]) == 2
    assert "no recorded branch is in" in pmuscope("branches", "--symbols", "absent").stderr
    assert "filters" in pmuscope("branches", "--pid", "1", status=1).stderr


def test_a_recording_without_branches_says_how_to_get_them(pmuscope, perf):
    perf.record("-e", "cpu-clock", "-B", "-o", "perf.data", "true")
    assert "record -b" in pmuscope("branches", status=1).stderr
