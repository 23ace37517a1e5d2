"""The Xe and i915 PMUs through the real perf_event_open, and under stock perf."""
import re

import pytest
from pytest import approx

from support import gpu_lab
from support.gpu_lab import CONTROLS, XE, set_wave

C6, ACTIVE, TOTAL, ACTUAL, REQUESTED = range(1, 6)
I915_ACTUAL, I915_REQUESTED, I915_INTERRUPTS, I915_RC6, I915_AWAKE = range(0x100000, 0x100005)
BRANCH_STACK = "sample_type=0x800"
GROUP_READ = "read_format=8"
PMUS = "/sys/bus/event_source/devices"


def xe(event, gt=0, engine_class=0, instance=0, function=0):
    config = event | instance << 12 | engine_class << 20 | function << 44 | gt << 60
    return f"pmu={XE} config={config}"


def i915(event, gt=0):
    return f"pmu=i915 config={event | gt << 60}"


def show(*keys):
    return f"sh grep -E '^({'|'.join(keys)}) ' {CONTROLS}/state"


class Gpu:
    """Reloads the module only when a test wants other parameters than the last."""

    def __init__(self, guest):
        self.guest = guest
        self.parameters = None

    def use(self, **parameters):
        if parameters != self.parameters:
            self.guest.reload(**parameters)
            self.parameters = parameters
        return self

    def steps(self, *steps, **options):
        return self.guest.run("gpu_steps", *steps, **options).stdout.splitlines()

    def counts(self, *steps):
        lines = [line for line in self.steps(*steps) if line != "ok"]
        return [int(word) for line in lines for word in line.split()]

    def folder(self, path):
        lines = self.guest.run(f"cd {path} && grep -H . *").stdout.splitlines()
        return dict(line.split(":", 1) for line in lines)


@pytest.fixture(scope="module")
def steady(lab, compile_program):
    guest = lab(virtual_time=True, pmuscope=False)
    guest.put(compile_program("lab/programs/gpu_steps.c"))
    return Gpu(guest)


@pytest.fixture
def gpu(steady):
    yield steady
    gpu_lab.assert_nothing_broken_or_held(steady.guest)


def test_xe_sysfs(gpu):
    gpu.use(gpu="xe")
    assert gpu.folder(f"{PMUS}/{XE}/format") == {
        "event": "config:0-11", "engine_instance": "config:12-19", "engine_class": "config:20-27",
        "function": "config:44-59", "gt": "config:60-63"}
    assert gpu.folder(f"{PMUS}/{XE}/events") == {
        "gt-c6-residency": "event=0x01", "gt-c6-residency.unit": "ms",
        "engine-active-ticks": "event=0x02", "engine-total-ticks": "event=0x03",
        "gt-actual-frequency": "event=0x04", "gt-actual-frequency.unit": "MHz",
        "gt-requested-frequency": "event=0x05", "gt-requested-frequency.unit": "MHz"}
    assert gpu.guest.read(f"{PMUS}/{XE}/cpumask") == "0\n"


XE_ROWS = {
    "any online CPU": (f"{xe(ACTUAL)} cpu=1", "ok"),
    "exclude bits": (f"{xe(ACTUAL)} exclude", "ok"),
    "unchecked config bits": (xe(ACTUAL | 0xffff << 28), "ok"),
    "engine on GT 1": (xe(ACTIVE, gt=1, engine_class=2, instance=1), "ok"),
    "period": (f"{xe(ACTUAL)} period=1000", "EINVAL"),
    "frequency": (f"{xe(ACTUAL)} freq=100", "EINVAL"),
    "no CPU": (f"{xe(ACTUAL)} pid=0 cpu=-1", "EINVAL"),
    "period before GT": (f"{xe(ACTUAL, gt=2)} period=1000", "EINVAL"),
    "no such GT": (xe(ACTUAL, gt=2), "ENOENT"),
    "id 0": (xe(0), "ENOENT"),
    "id 6": (xe(6), "ENOENT"),
    "id before branch stack": (f"{xe(6)} {BRANCH_STACK}", "ENOENT"),
    "branch stack": (f"{xe(ACTUAL)} {BRANCH_STACK}", "EOPNOTSUPP"),
    "branch stack before class": (f"{xe(C6, engine_class=1)} {BRANCH_STACK}", "EOPNOTSUPP"),
    "GT event with a class": (xe(C6, engine_class=1), "ENOENT"),
    "GT event with an instance": (xe(ACTUAL, instance=1), "ENOENT"),
    "GT event with a function": (xe(REQUESTED, function=1), "ENOENT"),
    "absent engine": (xe(ACTIVE, instance=1), "ENOENT"),
    "engine of the other GT": (xe(TOTAL, engine_class=2), "ENOENT"),
    "reserved engine": (xe(ACTIVE, engine_class=1, instance=8), "ENOENT"),
    "function without SR-IOV": (xe(ACTIVE, function=1), "ENOENT"),
    "task": (f"{xe(ACTUAL)} pid=0", "EINVAL"),
    "cgroup": (f"{xe(ACTUAL)} cgroup=/tmp/cgroup", "EINVAL"),
}


def assert_rows(gpu, rows):
    answers = gpu.steps(*(f"open a {fields}" for fields, _ in rows.values()))
    assert dict(zip(rows, answers)) == {name: answer for name, (_, answer) in rows.items()}


def test_xe_attribute_rules(gpu):
    gpu.use(gpu="xe").guest.run("mkdir /tmp/cgroup && mount -t cgroup2 none /tmp/cgroup")
    assert_rows(gpu, XE_ROWS)


def test_xe_cannot_join_another_hardware_pmu(gpu):
    answers = gpu.use(gpu="xe").steps("open a pmu=cpu config=0x76", f"open b {xe(ACTUAL)} group=a")
    assert answers == ["ok", "EINVAL"]


def test_xe_needs_the_right_to_watch_a_whole_cpu(gpu):
    for level, answer in ((1, "EACCES"), (0, "ok")):
        with gpu.use(gpu="xe").guest.sysctl("kernel.perf_event_paranoid", level):
            assert gpu.steps(f"open a {xe(ACTUAL)}", user=True) == [answer]


def test_xe_refuses_when_forcewake_fails(gpu):
    assert gpu.use(gpu="xe").steps(
        f"sh echo 1 > {CONTROLS}/forcewake_times_out", f"open a {xe(ACTUAL)}", f"open b {xe(C6)}",
        f"sh echo 0 > {CONTROLS}/forcewake_times_out") == ["EINVAL", "ok"]


def test_what_each_action_adds_to_an_instantaneous_count(gpu):
    gpu.use(gpu="xe").guest.run(set_wave(0, "1500:10"))
    assert gpu.counts(f"open a {xe(ACTUAL)} disabled", "read a", "enable a", "read a", "sleep 300",
                      "read a", "disable a", "read a", "read a", "enable a", "read a", "reset a",
                      "read a", "dup a b", "read b", "read a") == \
        [0, 1500, 3000, 4500, 4500, 6000, 1500, 3000, 4500]


def test_a_group_read_adds_to_every_member_and_a_plain_one_to_one(gpu):
    gpu.use(gpu="xe").guest.run(set_wave(0, "1500/1000:10"))
    assert gpu.counts(f"open a {xe(ACTUAL)} {GROUP_READ} disabled",
                      f"open b {xe(REQUESTED)} group=a", "enable a", "read a", "read b",
                      "read a") == [1000, 1500, 3000, 2000, 4500]


def test_separate_events_have_separate_counts(gpu):
    gpu.use(gpu="xe").guest.run(set_wave(0, "1500:10"))
    assert gpu.counts(f"open a {xe(ACTUAL)}", f"open b {xe(ACTUAL)} cpu=1", "read a", "read a",
                      "read b") == [1500, 3000, 1500]


def test_a_disabled_event_holds_the_gpu_awake_until_it_is_closed(gpu):
    gpu.use(gpu="xe").guest.run(f"{set_wave(0, 'idle:10')}; {set_wave(1, 'idle:10')}")
    power = show("suspended", "gt0_forcewake")
    assert gpu.steps("sleep 1100", power, f"open a {xe(C6)} disabled", "sleep 1100", power,
                     f"open b {xe(ACTUAL)} disabled", power, "close a", "close b", "sleep 1100",
                     power) == [
        "suspended 1", "gt0_forcewake 0", "ok", "suspended 0", "gt0_forcewake 0",
        "ok", "suspended 0", "gt0_forcewake 1", "suspended 1", "gt0_forcewake 0"]


def test_c6_residency_stands_still_beside_a_frequency_event(gpu):
    gpu.use(gpu="xe").guest.run(set_wave(0, "900:25,idle:75"))
    alone, before, after = gpu.counts(f"open a {xe(C6)}", "sleep 1000", "read a",
                                      f"open b {xe(ACTUAL)}", "read a", "sleep 1000", "read a")
    assert alone == approx(750, abs=10) and after == before


def test_engine_ticks_give_the_clients_load(gpu):
    gpu.use(gpu="xe").guest.run(set_wave(0, "900:10"))
    output = gpu.guest.run(f"""exec 3<>/dev/dri/renderD128; echo rcs0=40 >&3
        gpu_steps 'open a {xe(ACTIVE)} {GROUP_READ} disabled' 'open b {xe(TOTAL)} group=a' \\
            'enable a' 'sleep 500' 'read a'""").stdout
    active, total = map(int, output.split()[2:])
    assert active / total == approx(0.4, abs=0.001) and total == approx(9.6e6, rel=0.02)


def test_unbind_freezes_counts_and_refuses_new_events(gpu):
    gpu.use(gpu="xe").guest.run(set_wave(0, "1500:10"))
    pmu_type = gpu.guest.read(f"{PMUS}/{XE}/type").strip()
    assert gpu.steps(f"open a {xe(ACTUAL)}", "read a", f"sh {gpu_lab.unbind()}", "read a",
                     f"open b type={pmu_type} config={ACTUAL} period=1",
                     f"sh ! test -e {PMUS}/{XE} -o -e /sys/class/drm/card0", f"sh {gpu_lab.bind()}",
                     f"open b {xe(ACTUAL)}", "read b", "read a") == \
        ["ok", "1500", "1500", "ENODEV", "ok", "1500", "1500"]


def test_stock_perf_prints_the_frequency_each_second(gpu):
    gpu.use(gpu="xe").guest.run(set_wave(0, "1950:10"))
    output = gpu.guest.run(f"perf stat -e {XE}/gt-requested-frequency,gt=0/ -I1000 sleep 2.5")
    assert re.findall(r"^ *([12])\.0\d+ +(\d+) MHz", output.stderr, re.M) == \
        [("1", "1950"), ("2", "1950")]


def test_without_guc_power_control_the_gt_events_are_hidden(gpu):
    gpu.use(gpu="xe", gpu_power_control=0, gpu_total_vfs=2)
    assert set(gpu.folder(f"{PMUS}/{XE}/events")) == {"engine-active-ticks", "engine-total-ticks"}
    answers = gpu.steps(*(f"open a {xe(event)}" for event in (C6, ACTUAL, REQUESTED)))
    assert answers == ["ENOENT"] * 3


def test_functions_up_to_the_total_open_and_read_zero(gpu):
    gpu.use(gpu="xe", gpu_power_control=0, gpu_total_vfs=2)
    assert gpu.steps(f"open a {xe(TOTAL, function=2)}", "sleep 10", "read a",
                     f"open b {xe(TOTAL, function=3)}") == ["ok", "0", "ENOENT"]


def test_an_old_guc_has_no_engine_events(gpu):
    gpu.use(gpu="xe", gpu_engine_activity=0)
    assert not any("engine" in name for name in gpu.folder(f"{PMUS}/{XE}/events"))
    assert gpu.steps(f"open a {xe(ACTIVE)}") == ["ENOENT"]


def test_a_virtual_function_has_no_pmu(gpu):
    gpu.use(gpu="xe", gpu_virtual_function=1)
    gpu.guest.run(f"test -e /sys/class/drm/card0 && ! test -e {PMUS}/{XE}")


def test_two_clients_share_the_timer_and_the_last_one_stops_it(gpu):
    gpu.use(gpu="xe-averaged", gpu_wave0="300:20,2100:80")
    timer = show("timer_running")
    lines = gpu.steps(timer, f"open a {xe(ACTUAL)}", f"open b {xe(ACTUAL)}", "sleep 2000", "read a",
                      "close a", "read b", "sleep 2000", "read b", timer, "close b", timer,
                      show("timer_ticks"), "sleep 100", show("timer_ticks"))
    first, second, second_later = map(int, lines[3:6])
    assert [first, second, second_later - second] == approx([3480] * 3, rel=0.01)
    assert [lines[0], *lines[6:8]] == ["timer_running 0", "timer_running 1", "timer_running 0"]
    assert lines[8] == lines[9]


def test_unbind_cancels_the_timer(gpu):
    gpu.use(gpu="xe-averaged", gpu_wave0="300:20,2100:80")
    assert gpu.steps(f"open a {xe(REQUESTED)}", f"sh {gpu_lab.unbind()}", show("timer_running"),
                     f"sh {gpu_lab.bind()}") == ["ok", "timer_running 0"]


def test_i915_sysfs(gpu):
    gpu.use(gpu="i915")
    assert gpu.folder(f"{PMUS}/i915/format") == {"i915_eventid": "config:0-20"}
    assert gpu.folder(f"{PMUS}/i915/events").items() >= {
        "actual-frequency": "config=0x100000", "actual-frequency.unit": "M",
        "requested-frequency": "config=0x100001", "interrupts": "config=0x100002",
        "rc6-residency": "config=0x100003", "rc6-residency.unit": "ns",
        "software-gt-awake-time": "config=0x100004", "rcs0-busy": "config=0x0",
        "rcs0-busy.unit": "ns", "bcs0-wait": "config=0x1001", "vcs1-sema": "config=0x2012"}.items()


def test_i915_attribute_rules(gpu):
    assert_rows(gpu.use(gpu="i915"), {
        "engine": (i915(0x2010), "ok"),
        "sampling": (f"{i915(I915_ACTUAL)} period=1000", "EINVAL"),
        "no CPU": (f"{i915(I915_ACTUAL)} pid=0 cpu=-1", "EINVAL"),
        "CPU outside cpumask": (f"{i915(I915_ACTUAL)} cpu=1", "EINVAL"),
        "branch stack": (f"{i915(I915_ACTUAL)} {BRANCH_STACK}", "EOPNOTSUPP"),
        "unknown counter": (i915(I915_AWAKE + 1), "ENOENT"),
        "unknown engine counter": (i915(3), "ENOENT"),
        "unknown GT": (i915(I915_ACTUAL, gt=1), "ENOENT"),
        "absent engine": (i915(0x10), "ENODEV"),
    })


def test_i915_integrates_and_lets_the_gt_sleep(gpu):
    gpu.use(gpu="i915").guest.run(set_wave(0, "2000/1000:50,idle:50"))
    events = dict(zip("abcde", range(I915_ACTUAL, I915_AWAKE + 1)))
    counts = gpu.counts(*(f"open {name} {i915(event)}" for name, event in events.items()),
                        "sleep 2000", *(f"read {name}" for name in events), "read a")
    assert counts == approx([1000, 2000, 1000, 1e9, 1e9, 1000], rel=0.02)
    assert gpu_lab.state(gpu.guest)["gt0_wakeups"] == 0


def test_i915_with_two_gts_and_no_rc6(gpu):
    gpu.use(gpu="i915", gpu_wave1="600:10", gpu_power_control=0)
    events = gpu.folder(f"{PMUS}/i915/events")
    assert events["actual-frequency-gt1"] == "config=0x1000000000100000"
    assert not any(name.startswith("rc6") for name in events)
    assert gpu.steps(f"open a {i915(I915_RC6)}", f"open a {i915(I915_INTERRUPTS, gt=1)}") == \
        ["ENODEV", "ENOENT"]


def test_churn_with_hotplug_unbind_and_reload_leaves_nothing_behind(lab, compile_program):
    """Real time and two host threads, so that the CPUs really race. Unloading warns of a leak."""
    guest = lab(gpu="xe-averaged", pmuscope=False)
    guest.put(compile_program("lab/programs/gpu_churn.c"))
    output = guest.run(f"""
        for seed in 1 2 3 4; do gpu_churn $seed & done
        trap 'touch stop' EXIT
        set -e
        for design in xe xe-averaged xe xe-averaged; do
            echo 0 > /sys/devices/system/cpu/cpu1/online
            sleep 0.1
            echo 1 > /sys/devices/system/cpu/cpu1/online
            {gpu_lab.unbind()}; {gpu_lab.bind()}
            sleep 0.2
            # Open events make this fail. One try races with them; the next ones must get through.
            until rmmod pmuscope_lab 2>/dev/null; do touch pause; done
            rm -f pause
            lab-load gpu=$design
            sleep 0.1
        done
        touch stop; wait""").stdout
    assert [int(used) > 10 for used in output.split()] == [True] * 4
    gpu_lab.assert_nothing_broken_or_held(guest)
