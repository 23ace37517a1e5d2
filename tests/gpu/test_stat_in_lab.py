"""`pmuscope stat` on the lab's GPU events, against waves whose means are known."""
import csv
import json

import pytest
from pytest import approx

from support import gpu_lab
from support.gpu_lab import XE

ACTUAL = f"{XE}/gt-actual-frequency,gt=0/"
C6 = f"{XE}/gt-c6-residency,gt=0/"
WAVE = {"gpu_wave0": "300:20,2100:80"}


@pytest.fixture(scope="module")
def machine(lab):
    return lab(virtual_time=True)


@pytest.fixture
def guest(machine):
    yield machine
    gpu_lab.assert_nothing_broken_or_held(machine)


def rows_of(result):
    return [json.loads(line) for line in result.stderr.splitlines() if line.startswith("{")]


def values(rows):
    return [float(row["counter-value"]) for row in rows]


def frequency_events(driver):
    if driver == "i915":
        return ",".join(f"i915/{name}-frequency-gt{gt}/"
                        for name, gt in (("actual", 0), ("requested", 0), ("actual", 1)))
    return f"{ACTUAL},{XE}/gt-requested-frequency,gt=0/,{XE}/gt-actual-frequency,gt=1/"


@pytest.mark.parametrize("driver, event", [("xe", ACTUAL), ("xe-averaged", ACTUAL),
                                           ("i915", "i915/actual-frequency/")])
def test_the_mean_of_a_run(guest, driver, event):
    guest.reload(gpu=driver, **WAVE)
    [row] = csv.reader(guest.run(f"pmuscope stat -x, -e {event} -- sleep 3").stderr.splitlines())
    assert (float(row[0]), row[1]) == (approx(1740, rel=0.02), "MHz")
    assert "idle time included" in row[-1]
    assert ("min 300 max 2100" in row[-1]) == (driver == "xe")


@pytest.mark.parametrize("driver", ["xe", "xe-averaged", "i915"])
def test_short_steps_a_request_unlike_the_clock_and_another_gt(guest, driver):
    guest.reload(gpu=driver, gpu_wave0="600/300:7,2400/2100:23", gpu_wave1="1500:10,500:15")
    result = guest.run(f"pmuscope stat --json -e {frequency_events(driver)} -- sleep 3")
    assert values(rows_of(result)) == approx([1680, 1980, 900], rel=0.02)


def test_reads_that_are_held_up_in_one_step_do_not_tilt_the_mean(guest):
    """Most of the slow step passes unread, so a plain mean of the readings would be near 2000."""
    guest.reload(gpu="xe", gpu_wave0="2100:10")
    result = guest.run(f"""pmuscope stat --json -e {ACTUAL} -- sh -c '
        sleep 0.5; cat {gpu_lab.CONTROLS}/state > first; sleep 1
        {gpu_lab.set_wave(0, "300:10")}; sleep 0.03
        kill -STOP $PPID; sleep 1.4; kill -CONT $PPID; sleep 0.03
        {gpu_lab.set_wave(0, "2100:10")}; cat {gpu_lab.CONTROLS}/state > last'""")
    first, last = (gpu_lab.parse_state(guest.read(name)) for name in ("first", "last"))
    [row] = rows_of(result)
    slow_share = (2100 * (last["time_ns"] - first["time_ns"]) / 1000
                  - (last["gt0_actual_mhz_us"] - first["gt0_actual_mhz_us"])) / 1800 \
        / (row["event-runtime"] / 1000)
    assert slow_share > 0.4 and values([row]) == [approx(2100 - 1800 * slow_share, rel=0.02)]
    assert "could not be read on time" in result.stderr


def test_intervals_are_means_unless_one_reading_is_asked_for(guest):
    guest.reload(gpu="xe", **WAVE)
    command = f"pmuscope stat --json -I 1000 --interval-count 2 -e {ACTUAL}"
    assert values(rows_of(guest.run(command))) == approx([1740] * 2, rel=0.03)
    instants = rows_of(guest.run(f"{command} --instant"))
    assert len(instants) == 2 and set(values(instants)) <= {300, 2100}


@pytest.mark.parametrize("driver, event, mean, remark", [
    ("xe", ACTUAL, 1150, "held awake"), ("i915", "i915/actual-frequency/", 1000, "as 0 MHz")])
def test_a_mean_says_what_became_of_idle_time(guest, driver, event, mean, remark):
    guest.reload(gpu=driver, gpu_wave0="2000:50,idle:50")
    [row] = rows_of(guest.run(f"pmuscope stat --json -e {event} -- sleep 2"))
    assert values([row]) == [approx(mean, rel=0.02)] and remark in row["remark"]


def test_c6_is_stalled_only_by_an_event_of_its_own_gt(guest):
    guest.reload(gpu="xe", gpu_wave0="2000:25,idle:75")
    beside = guest.run(f"pmuscope stat -x, -e {C6},{ACTUAL} -- sleep 0.2").stderr
    assert f"{C6} will stand still, because {ACTUAL} keeps" in beside
    apart = guest.run(f"pmuscope stat --json -e {C6},{XE}/gt-actual-frequency,gt=1/ -- sleep 2")
    assert "stand still" not in apart.stderr
    assert float(rows_of(apart)[0]["metric-value"]) == approx(75, abs=2)


@pytest.mark.parametrize("driver, events", [
    ("xe", f"{XE}/engine-active-ticks/,{XE}/engine-total-ticks/"), ("i915", "i915/rcs0-busy/")])
def test_engine_load(guest, driver, events):
    guest.reload(gpu=driver)
    result = guest.run(f"""exec 3<>/dev/dri/renderD128; echo rcs0=35 >&3
        pmuscope stat --json -e {events} -- sleep 1""")
    assert float(rows_of(result)[0]["metric-value"]) == approx(35, abs=1)


@pytest.mark.parametrize("driver", ["xe", "xe-averaged"])
def test_other_readers_disturb_nothing(guest, driver):
    """Each start of a neighbour makes the kernel add a reading to our instantaneous count."""
    guest.reload(gpu=driver, gpu_wave0="1500:10")
    result = guest.run(f"""pmuscope gpu --pmu -n 1 >/dev/null 2>&1 &
        (for run in 1 2 3 4; do pmuscope stat --json -e {ACTUAL} -- sleep 0.3; done) 2>others &
        pmuscope stat --json -e {ACTUAL} -- sleep 2; wait; cat others >&2""")
    rows = rows_of(result)
    assert values(rows) == approx([1500] * 5, rel=0.02)
    assert {row.get("max") for row in rows} == {1500 if driver == "xe" else None}


@pytest.mark.parametrize("driver, event", [("xe", ACTUAL), ("xe-averaged", ACTUAL),
                                           ("i915", "i915/actual-frequency/")])
def test_an_unbind_keeps_the_mean_so_far(guest, driver, event):
    guest.reload(gpu=driver, gpu_wave0="1500:10")
    unbind = gpu_lab.unbind(driver.removesuffix("-averaged"))
    result = guest.run(f"pmuscope stat --json -e {event} -- sh -c 'sleep 1; {unbind}; sleep 1'")
    assert values(rows_of(result)) == [approx(1500, rel=0.02)] and "went away" in result.stderr
