"""What the GPU monitor costs at one refresh a second, beside a thousand processes."""
import contextlib
import os
import pathlib
import subprocess
import tempfile
from typing import Iterator

from bench.harness import Bench
from tests.support.gpu_tree import Tree, xe_client, xe_gt

PROCESSES = 1000
DESCRIPTORS_EACH = 10
CLIENTS = 20
SECONDS = 30


@contextlib.contextmanager
def sleeping_processes() -> Iterator[None]:
    """They end when their input closes, so none outlives the benchmark."""
    reader, writer = os.pipe()
    spare = [os.open(os.devnull, os.O_RDONLY) for _ in range(DESCRIPTORS_EACH - 3)]
    children = [subprocess.Popen(["cat"], stdin=reader, pass_fds=spare) for _ in range(PROCESSES)]
    try:
        yield
    finally:
        for fd in (reader, writer, *spare):
            os.close(fd)
        for child in children:
            child.wait()


def report(bench: Bench, label: str, options: list[str]) -> None:
    cost = bench.measure_once([bench.pmuscope, "gpu", "-n", str(SECONDS), *options])
    bench.figure(label, 100 * cost.cpu / cost.wall, "%",
                 f"of a core over {SECONDS} s, start-up included", at_most=1)


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tree = Tree(pathlib.Path(folder))
        # Two GTs that never sleep, one throttled: the most that the monitor ever has to read.
        tree.card("xe", "0000:03:00.0", xe_gt(0, 0, 1900, 2100, ("pl1",)), xe_gt(0, 1, 900, 900))
        with sleeping_processes():
            report(bench, f"gpu, {PROCESSES} real processes", ["--sysfs", str(tree.sys)])
        for index in range(PROCESSES):
            tree.process(100 + index, "work", {3: xe_client(index)} if index < CLIENTS else None)
        report(bench, f"gpu, a tree of {PROCESSES} with {CLIENTS} clients", tree.options)
