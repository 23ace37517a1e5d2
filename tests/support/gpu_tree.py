"""A /sys and a /proc with Intel GPUs in them, made of ordinary files."""
import os
import pathlib
from typing import Mapping

Files = Mapping[str, object]
REASONS = ("pl1", "pl2", "pl4", "thermal", "prochot", "ratl", "vr_thermalert", "vr_tdc")


def write_files(folder: pathlib.Path, files: Files) -> None:
    """Rewrites in place and in one step, as the monitor keeps its sysfs files open."""
    for name, value in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = f"{value}\n".encode()
        fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
        os.write(fd, text.ljust(os.fstat(fd).st_size))
        os.close(fd)


def xe_gt(tile: int, gt: int, actual: int, requested: int, throttled: tuple[str, ...] = (),
          snapshot: bool = True) -> Files:
    """Without `snapshot`, as before the kernel had throttle/reasons."""
    files: dict[str, object] = {
        "freq0/act_freq": actual, "freq0/cur_freq": requested, "freq0/max_freq": 2850,
        "freq0/throttle/status": int(bool(throttled)), "gtidle/idle_residency_ms": 1000}
    for reason in {*REASONS, *throttled}:
        files[f"freq0/throttle/reason_{reason}"] = int(reason in throttled and not snapshot)
    if snapshot:
        files["freq0/throttle/reasons"] = " ".join(f"reason_{name}" for name in throttled) or "none"
    return {f"device/tile{tile}/gt{gt}/{name}": value for name, value in files.items()}


def i915_gt(gt: int, actual: int, requested: int, throttled: tuple[str, ...] = ()) -> Files:
    files = {"rps_act_freq_mhz": actual, "rps_cur_freq_mhz": requested, "rps_max_freq_mhz": 1400,
             "rc6_residency_ms": 1000, "throttle_reason_status": int(bool(throttled)),
             **{f"throttle_reason_{reason}": int(reason in throttled) for reason in REASONS}}
    return {f"gt/gt{gt}/{name}": value for name, value in files.items()}


def xe_client(client: int, total: int = 1000, address: str = "0000:03:00.0", memory_mib: int = 64,
              **cycles: int) -> str:
    lines = ["pos:\t0", "drm-driver:\txe", f"drm-client-id:\t{client}", f"drm-pdev:\t{address}",
             "drm-total-gtt:\t8 MiB", "drm-resident-gtt:\t2048 KiB",
             f"drm-total-vram0:\t{memory_mib} MiB", f"drm-resident-vram0:\t{memory_mib} MiB"]
    for name in ("rcs", "bcs", "vcs"):
        lines += [f"drm-cycles-{name}:\t{cycles.get(name, 0)}",
                  f"drm-total-cycles-{name}:\t{total}"]
    return "\n".join([*lines, "drm-engine-capacity-vcs:\t2", ""])


class Tree:
    def __init__(self, root: pathlib.Path, whole_machine: bool = True) -> None:
        self.sys = root / "sys"
        self.proc = root / "proc"
        self.cards = 0
        (self.sys / "class/drm").mkdir(parents=True)
        self.proc.mkdir()
        if whole_machine:
            self.process(2, "kthreadd")
        self.options = ["--sysfs", str(self.sys), "--proc", str(self.proc)]

    def card(self, driver: str, address: str, *file_sets: Files) -> pathlib.Path:
        """Paths in the sets are relative to the card's folder, which is returned."""
        number = self.cards
        self.cards += 1
        device = self.sys / "devices/pci0000:00" / address
        card = device / f"drm/card{number}"
        write_files(device, {
            f"drm/card{number}/dev": f"226:{number}", "power/runtime_status": "active",
            f"drm/renderD{128 + number}/dev": f"226:{128 + number}", "power/control": "on",
            f"drm/card{number}/card{number}-DP-1/status": "connected"})
        (self.sys / "bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
        (device / "driver").symlink_to(self.sys / "bus/pci/drivers" / driver)
        (card / "device").symlink_to(f"../../../{address}")
        for entry in (card, card / f"card{number}-DP-1", device / f"drm/renderD{128 + number}"):
            (self.sys / "class/drm" / entry.name).symlink_to(entry)
        for files in file_sets:
            write_files(card, files)
        return card

    def process(self, pid: int, command: str | bytes, fdinfo: Mapping[int, str] | None = None,
                node: str = "renderD128") -> None:
        """Makes the process, or replaces the fdinfo of its descriptors."""
        folder = self.proc / str(pid)
        if not folder.exists():
            staged = self.proc / "staged"
            for name in ("fd", "fdinfo"):
                (staged / name).mkdir(parents=True)
            (staged / "comm").write_bytes(os.fsencode(command) + b"\n")
            (staged / "fd/0").symlink_to("/dev/null")
            for fd, text in (fdinfo or {}).items():
                (staged / f"fd/{fd}").symlink_to(f"/dev/dri/{node}")
                (staged / f"fdinfo/{fd}").write_text(text)
            staged.rename(folder)
        for fd, text in (fdinfo or {}).items():
            (folder / "next").write_text(text)
            (folder / "next").rename(folder / f"fdinfo/{fd}")
