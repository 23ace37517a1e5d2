"""The lab's GPU, as tests set it up and look inside it."""
CONTROLS = "/sys/kernel/debug/pmuscope_lab/gpu"
ADDRESS = "0000:00:02.0"
DEVICE = f"/sys/bus/pci/devices/{ADDRESS}"
XE = "xe_0000_00_02.0"
SHOW_STATE = f"cat {CONTROLS}/state"


def parse_state(text):
    return {key: int(value) for key, value in (line.split() for line in text.splitlines())}


def state(guest):
    """The model's own counts. Reading them wakes nothing."""
    return parse_state(guest.read(f"{CONTROLS}/state"))


def set_wave(gt, steps):
    return f"echo {steps} > {CONTROLS}/wave{gt}"


def unbind(driver="xe"):
    return f"echo {ADDRESS} > /sys/bus/pci/drivers/{driver}/unbind"


def bind(driver="xe"):
    return f"echo {ADDRESS} > /sys/bus/pci/drivers/{driver}/bind"


def assert_nothing_broken_or_held(guest):
    held = {key: value for key, value in state(guest).items()
            if key.endswith(("violations", "references", "forcewake", "timer_running")) and value}
    assert not held
