"""The lab's DRM sysfs, fdinfo and hwmon: what they show, and what reading them wakes."""
import pytest

from support import gpu_lab
from support.gpu_lab import DEVICE, set_wave

CARD = "/sys/class/drm/card0"
GT0 = f"{CARD}/device/tile0/gt0"


@pytest.fixture(scope="module")
def guest(lab):
    return lab(virtual_time=True, pmuscope=False)


def test_xe_files_follow_the_wave(guest):
    guest.reload(gpu="xe", gpu_wave0="2000/1500:10", gpu_wave1="idle:10")
    output = guest.run(f"""basename $(readlink {CARD}/device/driver); cd {GT0}
        cat freq0/act_freq freq0/cur_freq freq0/throttle/status freq0/throttle/reasons \\
            gtidle/idle_status ../gt1/freq0/act_freq ../gt1/gtidle/idle_status \\
            {CARD}/device/hwmon/hwmon*/name {CARD}/device/vendor""").stdout
    assert output.split() == ["xe", "1500", "2000", "1", "reason_pl1", "gt-c0", "0", "gt-c6", "xe",
                              "0x8086"]


@pytest.mark.parametrize("path, wakeups, gt_wakeups", [
    (f"{DEVICE}/power/runtime_status", 0, 0),
    (f"{GT0}/freq0/act_freq", 1, 0),
    (f"{GT0}/freq0/cur_freq", 1, 1),
    (f"{GT0}/gtidle/idle_residency_ms", 1, 0),
    (f"{DEVICE}/hwmon/hwmon0/energy1_input", 1, 0),
    ("/proc/self/fdinfo/3", 1, 0),
])
def test_what_a_read_wakes(guest, path, wakeups, gt_wakeups):
    before = gpu_lab.state(guest)
    output = guest.run(f"""{set_wave(0, 'idle:10')}; {set_wave(1, 'idle:10')}; sleep 1.1
        cat {DEVICE}/power/runtime_status {path} 3</dev/dri/renderD128""").stdout
    after = gpu_lab.state(guest)
    assert output.startswith("suspended\n")
    assert after["wakeups"] - before["wakeups"] == wakeups
    assert after["gt0_wakeups"] - before["gt0_wakeups"] == gt_wakeups


def fdinfo_after_a_second(guest, load):
    output = guest.run(f"""exec 3<>/dev/dri/renderD128; echo {load} >&3; sleep 1
        echo rcs0=0 vcs1=0 >&3; cat /proc/self/fdinfo/3""").stdout
    return dict(line.split(":\t") for line in output.splitlines())


def test_xe_fdinfo(guest):
    guest.reload(gpu="xe")
    info = fdinfo_after_a_second(guest, "rcs0=25 vcs1=50 memory=64")
    assert (info["drm-driver"], info["drm-pdev"]) == ("xe", gpu_lab.ADDRESS)
    assert int(info["drm-cycles-rcs"]) == pytest.approx(0.25 * 19.2e6, rel=0.05)
    assert (info["drm-engine-capacity-vcs"], info["drm-resident-vram0"]) == ("2", "64 MiB")


def test_a_client_cannot_ask_for_the_impossible(guest):
    for words in ("rcs0=101", "bcs8=1", "rcs0", "fan=1"):
        guest.run(f"echo {words} > /dev/dri/renderD128", status=1)


def test_i915_files(guest):
    guest.reload(gpu="i915", gpu_wave0="2000/1500:10")
    info = fdinfo_after_a_second(guest, "vcs1=50")
    assert int(info["drm-engine-video"].removesuffix(" ns")) == pytest.approx(5e8, rel=0.05)
    output = guest.run(f"""cd {CARD}/gt/gt0; cat rps_act_freq_mhz rps_cur_freq_mhz \\
        throttle_reason_pl1 rc6_residency_ms ../../gt_act_freq_mhz""").stdout
    assert output.split() == ["1500", "2000", "1", "0", "1500"]
