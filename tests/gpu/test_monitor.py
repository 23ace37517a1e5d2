"""`pmuscope gpu` on trees of ordinary files."""
import contextlib
import csv
import io
import json
import shutil
import signal
import subprocess

import pytest

from support.gpu_tree import Tree, i915_gt, write_files, xe_client, xe_gt
from support.promtool import check_metrics

ONCE = ["-I", "20", "-n", "1"]
MOST_REFRESHES = 1500


def read_once(pmuscope, tree, *options):
    return pmuscope.json("gpu", *ONCE, *tree.options, *options)["devices"]


def pick(entries, *keys):
    return [tuple(entry[key] for key in keys) for entry in entries]


def loads(device):
    return {engine["name"]: engine["load_percent"] for engine in device["engines"]}


class Watch:
    def __init__(self, process):
        self.process = process

    def until(self, wanted):
        """The first reading of the first device that is as wanted."""
        for _, line in zip(range(MOST_REFRESHES), self.process.stdout):
            device = json.loads(line)["devices"][0]
            if wanted(device):
                return device
        pytest.fail(f"the monitor never showed it; its last reading was {device}")


@contextlib.contextmanager
def watching(pmuscope, tree):
    with subprocess.Popen([pmuscope.path, "gpu", "--json", "-I", "20", *tree.options], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            watch = Watch(process)
            watch.until(lambda device: True)
            yield watch
        finally:
            process.send_signal(signal.SIGINT)
            watch.errors = process.communicate(timeout=30)[1]
        assert process.returncode == 0, watch.errors


def test_a_gt_at_work_and_one_asleep(pmuscope, tree, card):
    [device] = read_once(pmuscope, tree)
    assert pick(device["gts"], "name", "actual_mhz", "awake_mhz", "requested_mhz", "limit_mhz",
                "throttled_percent", "throttle_reasons") == [
        ("gt0", 1900, 1900, 2100, 2850, 100, ["pl1"]), ("gt1", 0, None, None, 2850, 0, [])]
    assert (device["temperature_celsius"], device["power_watts"]) == (52.5, 0)
    assert device["sources"] == {"power_watts": "hwmon", "temperature_celsius": "hwmon"}


def test_devices_are_chosen_by_driver_and_may_have_several_tiles(pmuscope, tree):
    tree.card("amdgpu", "0000:01:00.0")
    tree.card("xe", "0000:4d:00.0", xe_gt(0, 0, 1000, 1000), xe_gt(0, 1, 1100, 1100),
              xe_gt(1, 2, 1200, 1200), xe_gt(1, 3, 1300, 1300))
    tree.card("i915", "0000:00:02.0", i915_gt(0, 700, 900, ("pl2", "thermal")), i915_gt(1, 0, 100))
    integrated, discrete = read_once(pmuscope, tree)
    assert pick([integrated, discrete], "driver", "card") == [("i915", "card2"), ("xe", "card1")]
    assert pick(discrete["gts"], "tile", "actual_mhz") == \
        [(0, 1000), (0, 1100), (1, 1200), (1, 1300)]
    assert pick(integrated["gts"], "requested_mhz", "throttle_reasons") == \
        [(900, ["pl2", "thermal"]), (None, [])]
    assert integrated["power_watts"] is None


def test_xe_without_the_snapshot_of_reasons_and_with_new_ones(pmuscope, tree):
    tree.card("xe", "0000:03:00.0", xe_gt(0, 0, 900, 1000, ("pl4", "soc_thermal"), snapshot=False))
    assert read_once(pmuscope, tree)[0]["gts"][0]["throttle_reasons"] == ["pl4", "soc_thermal"]


def test_old_i915_without_gt_folders_or_client_figures(pmuscope, tree):
    tree.card("i915", "0000:00:02.0", {"gt_act_freq_mhz": 650, "gt_cur_freq_mhz": 700,
                                       "power/rc6_residency_ms": 5})
    tree.process(40, "Xorg", {5: "pos:\t0\nflags:\t02\n"}, node="card0")
    [device] = read_once(pmuscope, tree)
    assert pick(device["gts"], "actual_mhz", "requested_mhz", "idle_percent", "throttled_percent",
                "throttle_reasons") == [(650, 700, 0, None, None)]
    assert pick(device["processes"], "command", "load_percent") == [("Xorg", None)]
    assert set(loads(device).values()) == {None}


def test_a_file_that_makes_no_sense_costs_only_its_own_figure(pmuscope, tree, card):
    write_files(card / "device", {"tile0/gt0/freq0/cur_freq": "fast",
                                  "hwmon/hwmon3/temp2_input": ""})
    (card / "device/tile0/gt1/gtidle/idle_residency_ms").unlink()
    [device] = read_once(pmuscope, tree)
    assert pick(device["gts"], "actual_mhz", "requested_mhz", "idle_percent") == \
        [(1900, None, 0), (0, None, 100)]
    assert device["temperature_celsius"] is None


def test_a_suspended_device_is_idle_whatever_its_other_files_say(pmuscope, tree, card):
    write_files(card, {"device/power/runtime_status": "suspended"})
    tree.process(40, "player", {5: xe_client(1)})
    [device] = read_once(pmuscope, tree)
    assert (device["state"], device["temperature_celsius"]) == ("suspended", None)
    assert pick(device["gts"], "actual_mhz", "idle_percent") == [(0, 100)] * 2
    assert device["gts"][0]["sources"]["actual_mhz"] == "runtime_status"
    assert pick(device["processes"], "command", "load_percent", "memory_bytes") == \
        [("player", 0, None)]


@pytest.mark.threads
def test_each_client_counts_once_and_for_the_process_that_uses_it(pmuscope, tree, card):
    tree.process(1, "systemd", {9: xe_client(7)})
    tree.process(40, "game", {5: xe_client(7), 6: xe_client(7), 8: xe_client(8, memory_mib=1)})
    tree.process(41, "child", {5: xe_client(7)})
    with watching(pmuscope, tree) as watch:
        tree.process(40, "game", {5: xe_client(7, total=2000, rcs=400, vcs=500)})
        device = watch.until(lambda device: loads(device)["render"])
    assert loads(device) == {"render": 40, "copy": 0, "video": 25}
    assert pick(device["processes"], "pid", "load_percent", "video_percent", "memory_bytes",
                "vram_bytes") == [(40, 40, 25, 69 << 20, 65 << 20)]


def test_a_counter_that_steps_back_is_not_counted_twice(pmuscope, tree, card):
    tree.process(40, "game", {5: xe_client(7, total=1000, rcs=500)})
    with watching(pmuscope, tree) as watch:
        tree.process(40, "game", {5: xe_client(7, total=2000, rcs=400)})
        watch.until(lambda device: device["processes"][0]["render_percent"] == 0)
        tree.process(40, "game", {5: xe_client(7, total=3000, rcs=600)})
        assert loads(watch.until(lambda device: loads(device)["render"]))["render"] == 10


def test_processes_come_and_go(pmuscope, tree, card):
    with watching(pmuscope, tree) as watch:
        tree.process(50, "late", {3: xe_client(1)})
        assert watch.until(lambda device: device["processes"])["processes"][0]["pid"] == 50
        shutil.rmtree(tree.proc / "50")
        watch.until(lambda device: not device["processes"])


def test_in_a_container_load_is_unknown_or_a_lower_bound_and_never_zero(pmuscope, tmp_path):
    tree = Tree(tmp_path, whole_machine=False)
    tree.card("xe", "0000:03:00.0", xe_gt(0, 0, 1900, 1900))
    [device] = read_once(pmuscope, tree)
    assert not device["all_processes_visible"] and set(loads(device).values()) == {None}

    tree.process(7, "encoder", {5: xe_client(1)})
    with watching(pmuscope, tree) as watch:
        tree.process(7, "encoder", {5: xe_client(1, total=2000, rcs=300)})
        device = watch.until(lambda device: loads(device)["render"])
    assert loads(device) == {"render": 30, "copy": None, "video": None}
    assert device["engines"][0]["at_least"] == ["load_percent"]


def test_with_every_process_in_sight_and_no_client_the_load_is_zero(pmuscope, tree, card):
    assert set(loads(read_once(pmuscope, tree)[0]).values()) == {0}


@pytest.mark.threads
def test_it_ends_when_its_last_device_goes_away(pmuscope, tree, card):
    with watching(pmuscope, tree) as watch:
        (card / "device/driver").unlink()
        watch.until(lambda device: device["state"] == "gone")
        assert watch.process.wait(timeout=30) == 0
    assert "0000:03:00.0 went away" in watch.errors


def test_without_a_pmu_the_other_sources_stand_in(pmuscope, tree, card):
    result = pmuscope("gpu", "--pmu", "--sources", *ONCE, *tree.options)
    assert "0000:03:00.0 has no PMU" in result.stderr
    assert "sysfs: actual request idle throttled\n" in result.stdout


def test_with_no_gpu_it_says_what_it_looked_for(pmuscope, tree):
    errors = pmuscope("gpu", *tree.options, status=1).stderr
    assert f"bound to xe or i915 in {tree.sys}/class/drm, which has no cards" in errors
    tree.card("amdgpu", "0000:01:00.0")
    assert "(found card0 with amdgpu)" in pmuscope("gpu", *tree.options, status=1).stderr


@pytest.mark.parametrize("options", [["-I", "0"], ["-I", "soon"], ["-n", "0"], ["--json", "-x,"],
                                     ["-x", ""], ["card0"]])
def test_wrong_usage(pmuscope, options):
    pmuscope("gpu", *options, status=2)


HOSTILE_NAME = b'=a,"\x1b[2J\xff'


def test_csv(pmuscope, tree, card):
    tree.process(40, HOSTILE_NAME, {5: xe_client(1)})
    output = pmuscope("gpu", "-x,", *ONCE, *tree.options).stdout
    rows = {(row["part"], row["figure"]): row for row in csv.DictReader(io.StringIO(output))}
    assert pick([rows["gt0", "actual_mhz"], rows["gt0", "throttled_percent"],
                 rows["gt1", "requested_mhz"], rows["", "state"]],
                "value", "unit", "source", "remark") == [
        ("1900.00", "MHz", "sysfs", ""), ("100.00", "%", "sysfs", "pl1"),
        ("", "MHz", "", "unknown"), ("active", "", "", "")]
    assert rows["'=a,\"\\x1b[2J\\xff", "vram_bytes"]["pid"] == "40"


def test_a_hostile_name_stays_text(pmuscope, tree, card):
    tree.process(40, HOSTILE_NAME, {5: xe_client(1)})
    assert '     40 =a,"\\x1b[2J\\xff ' in pmuscope("gpu", *ONCE, *tree.options).stdout
    assert read_once(pmuscope, tree)[0]["processes"][0]["command"] == '=a,"\x1b[2J\\xff'


def save_prometheus(pmuscope, tree, tmp_path):
    tree.process(40, HOSTILE_NAME, {5: xe_client(1)})
    assert pmuscope("gpu", "--prometheus", "gpu.prom", *ONCE, *tree.options).stdout == ""
    return (tmp_path / "gpu.prom").read_text()


def test_prometheus(pmuscope, tree, card, tmp_path):
    lines = save_prometheus(pmuscope, tree, tmp_path).splitlines()
    series = {name: float(value) for name, value in
              (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))}
    gt0, gt1 = (f'device="0000:03:00.0",gt="gt{gt}"' for gt in (0, 1))
    assert series[f"pmuscope_gpu_gt_actual_hertz{{{gt0}}}"] == pytest.approx(1.9e9)
    assert series[f"pmuscope_gpu_gt_throttled_ratio{{{gt0}}}"] == 1
    assert series[f'pmuscope_gpu_gt_throttle_reason{{{gt0},reason="pl1"}}'] == 1
    assert f"pmuscope_gpu_gt_requested_hertz{{{gt1}}}" not in series


def test_promtool_accepts_the_page(pmuscope, tree, card, tmp_path):
    check_metrics(save_prometheus(pmuscope, tree, tmp_path))
