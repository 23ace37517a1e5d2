"""diff, on real runs and on recordings whose costs are dictated."""
import random
import shutil

import pytest

from support import perfdata, product, recording
from support.staged import MILLISECOND, Stage


@pytest.fixture(scope="module")
def cast(compile_program):
    return compile_program("export/programs/cast.c", "-fcf-protection=none")


def stage(path, program, period=MILLISECOND, events=("cpu-clock",), **counts):
    staged = Stage(program, events)
    for name, count in counts.items():
        staged.samples(count, f"main;{name}", period=period)
    return staged.write(path)


def rows(pmuscope, *arguments):
    return {row["symbol"]: row for row in pmuscope.json("diff", *arguments)["events"][-1]["rows"]}


def verdicts(pmuscope, *arguments):
    return {name: row["verdict"] for name, row in rows(pmuscope, *arguments).items()}


def test_one_function_ten_times_faster_in_a_renamed_binary(pmuscope, compile_program):
    recording.need_perf_events()
    shutil.copy(compile_program("diff/programs/steps.c"), "slow")
    shutil.copy(compile_program("diff/programs/steps.c", "-DFAST"), "fast")
    for name, program in (("slow", "slow"), ("again", "slow"), ("fast", "fast")):
        pmuscope("record", "-e", "cpu-clock:u", "-o", f"{name}.data", f"./{program}")
    found = rows(pmuscope, "slow.data", "fast.data")
    assert [name for name, row in found.items() if row["verdict"] != "unchanged"] == ["solve"]
    assert found["solve"]["change_percent"] == pytest.approx(-90, abs=8)
    assert (found["parse"]["dso_before"], found["parse"]["dso"]) == ("slow", "fast")
    pmuscope("diff", "--fail-above", "10", "slow.data", "again.data")
    pmuscope("diff", "--fail-above", "10", "again.data", "slow.data")
    pmuscope("diff", "--fail-above", "10", "slow.data", "fast.data")
    pmuscope("diff", "--fail-above", "10", "fast.data", "slow.data", status=1)


def test_the_table(pmuscope, cast):
    stage("perf.data.old", cast, parse=500, solve=1000, descend=50)
    stage("perf.data", cast, parse=510, solve=100, render=60)
    lines = pmuscope("diff", "--limit", "3").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines] == [
        "cpu-clock: perf.data.old (1,550 samples) -> perf.data (670 samples)",
        "",
        "Before After Change Noise Verdict Function File",
        "1.55 s 670 ms -880 ms 208 ms 2.3x faster [total]",
        "1.00 s 100 ms -900 ms 109 ms 10.0x faster solve cast",
        "0 60.0 ms +60.0 ms 23.2 ms new render cast",
        "50.0 ms 0 -50.0 ms 21.2 ms gone descend cast",
        "1 more function, none changed; --limit 0 shows all"]


def test_costs_do_not_depend_on_the_sampling_rate(pmuscope, cast):
    slowly, quickly = stage("a", cast, parse=400), stage("b", cast, MILLISECOND // 4, parse=1600)
    found = rows(pmuscope, slowly, quickly)
    assert (found["parse"]["change"], found["parse"]["verdict"]) == (0, "unchanged")


def test_chance_alone_marks_nothing_but_a_doubling_is_seen(pmuscope, cast):
    """With no tolerance, so that only the model of sampling error is under test."""
    chance = random.Random(1)
    names, weights = ["parse", "solve", "render", "descend"], [60, 30, 9, 1]

    def draw(path, weights):
        drawn = chance.choices([*names, None], [*weights, 900], k=20000)
        return stage(path, cast, **{name: drawn.count(name) for name in names})

    def against(weights):
        return verdicts(pmuscope, "--tolerance", "0", "a", draw("b", weights))

    draw("a", weights)
    for _ in range(8):
        assert set(against(weights).values()) == {"unchanged"}
    assert against([60, 30, 18, 1])["render"] == "grew"


def test_events_that_are_all_recorded_have_no_sampling_noise(pmuscope, cast):
    pair = [stage(f"{count}.data", cast, 1, ["page-faults"], parse=count) for count in (20, 21)]
    assert verdicts(pmuscope, "--tolerance", "0", *pair) == {"parse": "grew"}
    assert verdicts(pmuscope, *pair) == {"parse": "unchanged"}


def test_one_long_wait_is_no_small_sample_and_jitter_is_no_change(pmuscope, cast):
    for path, sleep, jitter in (("a", 1000, 0.1), ("b", 2000, 0.4)):
        staged = Stage(cast, ("cpu-clock", "off-cpu")).samples(5, "solve")
        staged.wait(10, 10 + jitter, "render").wait(20, 20 + sleep, "parse").write(path)
    assert verdicts(pmuscope, "a", "b") == {"parse": "grew", "render": "unchanged"}
    assert "2.0x longer" in pmuscope("diff", "a", "b").stdout
    assert "off-cpu" in pmuscope("diff", "--fail-above", "10", "a", "b", status=1).stderr
    pmuscope("diff", "--fail-above", "10", "--event", "cpu-clock", "a", "b")


@pytest.mark.parametrize("after, limit, status, said", [
    ({"parse": 2600, "solve": 2600}, "10", 1, "the total grew by 1.20 s"),
    ({"parse": 2600, "solve": 2600}, "31%", 0, ""),
    ({"parse": 3000, "solve": 1000}, "10", 1, "parse grew by 1.00 s"),
    ({"parse": 2250, "solve": 2250}, "10", 0, "more than 10%, but within noise"),
    ({"parse": 500, "solve": 500}, "0", 0, ""),
])
def test_fail_above(pmuscope, cast, after, limit, status, said):
    pair = stage("a", cast, parse=2000, solve=2000), stage("b", cast, **after)
    result = pmuscope.json("diff", "--fail-above", limit, *pair, status=status)
    assert result["passed"] == (status == 0)
    assert [said in warning for warning in result["warnings"]] == [True] * bool(said)


def test_callees_and_inlined_functions_on_request(pmuscope, cast):
    Stage(cast).samples(100, "main;descend;descend;wrapper").write("a")
    Stage(cast).samples(400, "main;descend;descend;wrapper").write("b")
    assert list(rows(pmuscope, "a", "b")) == ["wrapper"]
    assert list(rows(pmuscope, "--inline", "a", "b")) == ["tucked_in"]
    assert rows(pmuscope, "--children", "a", "b")["descend"]["change"] == 300 * MILLISECOND


def test_a_function_that_only_one_build_inlines_keeps_its_row(pmuscope, cast, compile_program):
    apart = compile_program("export/programs/cast.c", "-Dalways_inline=noipa")
    pair = stage("a", cast, wrapper=300), stage("b", apart, tucked_in=300)
    assert verdicts(pmuscope, *pair) == {"wrapper": "shrank", "tucked_in": "grew"}
    [row] = pmuscope.json("diff", "--inline", *pair)["events"][0]["rows"]
    assert (row["symbol"], row["change"], "inlined" in row) == ("tucked_in", 0, False)


def test_a_compilers_clone_matches_its_original(pmuscope, cast, tmp_path):
    product.run("objcopy", "--redefine-sym", "solve=solve.constprop.0", "-R", ".note.gnu.build-id",
                cast, "cloned")
    after = stage("b", tmp_path / "cloned", **{"solve.constprop.0": 300})
    assert verdicts(pmuscope, stage("a", cast, solve=300), after) == {"solve": "unchanged"}


def test_addresses_match_only_within_one_build(pmuscope, cast, compile_program, tmp_path):
    rebuilt = compile_program("export/programs/cast.c", "-O1")
    for path, program in (("a", cast), ("same", cast), ("other", rebuilt)):
        (tmp_path / f"{path}.d").mkdir()
        copy = shutil.copy(program, tmp_path / f"{path}.d")
        staged = Stage(copy).samples(200, "parse").samples(100, "solve")
        product.run("strip", copy)
        staged.write(path)
    same = rows(pmuscope, "a", "same").values()
    assert sorted((row["before"]["samples"], row["change"]) for row in same) == [(100, 0), (200, 0)]
    assert verdicts(pmuscope, "a", "other") == {"[unnamed]": "unchanged"}


def test_unrelated_programs_are_not_matched(pmuscope, cast, compile_program):
    other = compile_program("diff/programs/steps.c")
    pair = stage("a", cast, descend=100, wrapper=100), stage("b", other, parse=100, solve=100)
    assert not any("dso_before" in row and row["dso_before"] != row["dso"]
                   for row in rows(pmuscope, *pair).values())


def test_measures_are_paired_by_what_they_count(pmuscope, cast):
    both = Stage(cast, ("page-faults", "cpu-clock")).samples(9, "parse", period=1)
    both.samples(50, "solve", event=1).write("a")
    result = pmuscope.json("diff", "a", stage("b", cast, events=["task-clock:u"], solve=50))
    [event] = result["events"]
    assert (event["name"], event["total"]["change"]) == ("task-clock:u", 0)
    assert result["warnings"] == [
        "comparing cpu-clock with task-clock:u, which may not cover the same code",
        "only a has page-faults, so it is left out"]
    faults = stage("c", cast, events=["page-faults"], solve=5)
    assert "no event in common" in pmuscope("diff", "b", faults, status=1).stderr


def test_warnings_name_their_recording_and_a_pipe_will_do(pmuscope, cast):
    lossy = Stage(cast).samples(5, "parse")
    piped = perfdata.pipe_form(lossy.events, lossy.records)
    lossy.lose(9)
    result = pmuscope("diff", lossy.write("a"), "-", input=piped, text=False)
    assert b"a: 9 samples were lost" in result.stderr


def test_bad_input(pmuscope, cast):
    stage("a", cast, parse=5)
    assert "empty has no samples" in pmuscope(
        "diff", "--fail-above", "5", "a", stage("empty", cast), status=1).stderr
    assert "BEFORE AFTER" in pmuscope("diff", "a", "missing", status=1).stderr
    assert "two recordings" in pmuscope("diff", "a", "a", "a", status=2).stderr
    assert "percentage" in pmuscope("diff", "--fail-above", "ten", "a", "a", status=2).stderr
