"""The root file system that every guest of one architecture starts from."""
import shutil
from pathlib import Path

from lab.vm import build, debian
from lab.vm.host import ROOT, LabError, cached, tool
from lab.vm.programs import Libraries

FOLDERS = ["dev", "etc", "out", "proc", "root", "sys", "tmp", "usr/bin", "usr/lib", "usr/lib64",
           "usr/local/bin", "usr/sbin", "var/lab/streams"]
MERGED_INTO_USR = ["bin", "lib", "lib64", "sbin"]


class Initramfs:
    def __init__(self, architecture: str) -> None:
        libraries = Libraries(architecture)
        perf = libraries.root / "usr/bin/perf"
        if not perf.exists():
            raise LabError("perf is not installed; ./dev lab installs it")
        self.files = {
            Path("/init"): ROOT / "lab/vm/init.sh",
            Path("/usr/bin/lab-load"): ROOT / "lab/vm/lab-load.sh",
            Path("/usr/bin/lab-agent"): build.agent(architecture),
            Path("/usr/bin/busybox"): debian.system(architecture) / "bin/busybox",
            Path("/usr/bin/perf"): perf,
        } | libraries.needed_by(perf, set())
        key = [part for path, source in self.files.items() for part in (path, identity(source))]
        self.archive = cached("initramfs", [*FOLDERS, *key], self.pack) / "initramfs.cpio"

    def pack(self, folder: Path) -> None:
        tree = folder / "tree"
        for name in FOLDERS:
            (tree / name).mkdir(parents=True)
        for name in MERGED_INTO_USR:
            (tree / name).symlink_to(f"usr/{name}")
        for path, source in self.files.items():
            copy = tree / path.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        tool("chmod", "-R", "755", tree)
        tool("cpio", "--create", "--format=newc", "--owner=0:0", "-O", folder / "initramfs.cpio",
             cwd=tree, feed=tool("find", ".", cwd=tree).encode())
        shutil.rmtree(tree)


def identity(path: Path) -> str | bytes:
    """The project's own files go by content, so that checkouts share an archive."""
    if path.parent == ROOT / "lab/vm":
        return path.read_bytes()
    return f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}"
