"""`stat` on PMUs: the kernel's arm64 driver, and the lab's model for multiplexing."""
import csv

import pytest


def rows(result):
    return list(csv.reader(result.stderr.splitlines()))


@pytest.fixture(scope="module")
def zen(lab, compile_program):
    guest = lab("zen4")
    guest.put(compile_program("stat/programs/spin.c"), compile_program("stat/programs/calls.c"))
    return guest


def test_instructions_equal_perfs_on_arm64(lab, cross_compile):
    guest = lab("arm64", cpus=1)
    guest.put(cross_compile("stat/programs/spin.c", "-static"))
    ours, perfs = (rows(guest.run(f"{tool} stat -x, -e instructions:u,cycles:u spin 10000000"))
                   for tool in ("pmuscope", "perf"))
    assert int(ours[0][0]) == pytest.approx(20_000_000, rel=0.001)
    assert int(ours[0][0]) == pytest.approx(int(perfs[0][0]), rel=0.0001)
    assert ours[0][5:] == perfs[0][5:] == ["1.00", "insn per cycle"]


def test_multiplexed_counts_are_scaled(zen):
    events = "cpu-clock" + ",cycles" * 12
    clock, *cycles = rows(zen.run(f"pmuscope stat -x, -e {events} spin 200000000"))
    assert sum(float(row[4]) for row in cycles) == pytest.approx(600, rel=0.1)
    for row in cycles:
        assert float(row[4]) < 100 and row[6] == "GHz"
        assert int(row[0]) == pytest.approx(float(clock[0]) * 1e6, rel=0.1)
    clock, *cycles = rows(zen.run(f"pmuscope stat -x, --no-scale -e {events} spin 50000000"))
    assert sum(int(row[0]) for row in cycles) == pytest.approx(6e6 * float(clock[0]), rel=0.15)


def test_a_group_that_does_not_fit(zen):
    group = "{" + ",".join(["cycles"] * 8) + "}"
    assert ":W" in zen.run("pmuscope", "stat", "-e", group, "true", status=1).stderr
    weak = rows(zen.run("pmuscope", "stat", "-x,", "-e", group + ":W", "spin", 30000000))
    assert [row[0].isdigit() for row in weak] == [True] * 8


def test_the_usual_ratios(zen):
    metrics = {row[2]: row[5:] for row in rows(zen.run("pmuscope stat -x, -d spin 10000000"))}
    assert float(metrics["instructions"][0]) == pytest.approx(1.5, abs=0.05)
    assert metrics["branch-misses"][1] == "of all branches"
    assert metrics["L1-dcache-load-misses"][1] == "of all L1-dcache accesses"


def test_cgroups_count_their_own_tasks(zen):
    # New cgroups get perf_event only once some controller has been switched on.
    zen.run("echo +pids >/sys/fs/cgroup/cgroup.subtree_control\n"
            "mkdir /sys/fs/cgroup/busy /sys/fs/cgroup/idle")
    event = "syscalls:sys_enter_getppid"
    work = "sh -c 'echo $$ >/sys/fs/cgroup/busy/cgroup.procs; exec calls 100'"
    for options in (f"-e {event},{event} -G busy,idle", f"-e {event} --for-each-cgroup busy,idle"):
        counted = rows(zen.run(f"pmuscope stat -x, {options} {work}"))
        assert [(row[0], row[3]) for row in counted] == [("300", "busy"), ("<not counted>", "idle")]
    assert "absent" in zen.run("pmuscope stat -G absent true", status=1).stderr


def test_an_ordinary_user_gets_user_mode_and_no_false_zero(zen):
    with zen.sysctl("kernel.perf_event_paranoid", 2):
        result = zen.run("pmuscope stat -x, spin 10000000", user=True)
        counted = {row[2]: row[0] for row in rows(result)}
        assert counted["context-switches"] == "<not counted>" and int(counted["cycles:u"]) > 0
        assert "user mode only" in zen.run("pmuscope stat true", user=True).stderr
        for arguments, remedy in [("-a", "paranoid=0"), ("-e cycles:k", "add :u")]:
            assert remedy in zen.run(f"pmuscope stat {arguments} true", user=True, status=1).stderr
        roots = zen.run("sleep 60 >/dev/null 2>&1 & echo $!").stdout.strip()
        assert "another user" in zen.run(f"pmuscope stat -p {roots}", user=True, status=1).stderr
    assert "paranoid is 3" in zen.run("pmuscope stat true", user=True, status=1).stderr
