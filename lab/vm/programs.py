"""What a program needs in order to run in a guest, and where its symbols are."""
import os
import re
from collections import defaultdict
from pathlib import Path

from lab.vm import debian
from lab.vm.host import LabError, tool

TRIPLETS = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
ELF_MACHINES = {"amd64": "X86-64", "arm64": "AArch64"}


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


class Libraries:
    """Finds libraries as the loader would, for either architecture, without running anything."""

    def __init__(self, architecture: str) -> None:
        self.architecture = architecture
        self.root = Path("/") if architecture == "amd64" else debian.system(architecture)
        triplet = TRIPLETS[architecture]
        self.guest_folder = Path("/usr/lib", triplet)
        self.folders = [self.root / top / triplet for top in ("usr/lib", "lib")]
        if architecture == "amd64":
            chosen = os.environ.get("LD_LIBRARY_PATH", "").split(":")
            self.folders[:0] = [Path(folder) for folder in chosen if folder]
            self.folders += [Path("/usr/local/lib", triplet), Path("/usr/local/lib")]

    def needed_by(self, program: Path, present: set[Path]) -> dict[Path, Path]:
        """Maps guest paths to host files, leaving out those `present` and what they need."""
        files: dict[Path, Path] = {}
        pending = [program] if is_elf(program) else []
        while pending:
            for destination, source in self.direct_needs(pending.pop()):
                if destination not in present and destination not in files:
                    files[destination] = source
                    pending.append(source)
        return files

    def direct_needs(self, binary: Path) -> list[tuple[Path, Path]]:
        headers = tool("readelf", "--wide", "--file-header", "--segments", "--dynamic", binary)
        if not re.search(rf"Machine:.*{ELF_MACHINES[self.architecture]}", headers):
            raise LabError(f"{binary} is not built for this guest, which is {self.architecture}")
        own = [Path(os.path.normpath(folder.replace("$ORIGIN", str(binary.parent))))
               for folders in re.findall(r"Library r(?:un)?path: \[(.*)\]", headers)
               for folder in folders.split(":") if folder]
        loaders = re.findall(r"program interpreter: /(.*)\]", headers)
        names = re.findall(r"Shared library: \[(.*)\]", headers)
        return [(Path("/", loader), self.root / loader) for loader in loaders] + \
            [self.find(name, own, binary) for name in names]

    def find(self, name: str, own: list[Path], binary: Path) -> tuple[Path, Path]:
        for folder in own + self.folders:
            if (folder / name).exists():
                is_own = folder in own and folder not in self.folders
                return (folder if is_own else self.guest_folder) / name, folder / name
        raise LabError(f"{binary} needs {name}, which was not found")


def symbol_offsets(program: Path) -> dict[str, set[int]]:
    """Each symbol's distances from the first executable segment, which hold for a PIE as well."""
    offsets: dict[str, set[int]] = defaultdict(set)
    if not is_elf(program):
        return offsets
    segments = tool("readelf", "--wide", "--segments", program)
    code = re.findall(r"^ *LOAD +\S+ +(\S+) .* [R ][W ]E ", segments, re.MULTILINE)
    start = min((int(address, 16) for address in code), default=0)
    for line in tool("nm", "--defined-only", program).splitlines():
        address, _, name = line.split(" ", 2)
        offsets[name].add(int(address, 16) - start)
    return offsets
