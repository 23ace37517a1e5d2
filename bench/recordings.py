"""The recordings, made by perf, on which the analysis is measured."""
import json
import pathlib
import shutil
from dataclasses import dataclass
from typing import Callable

from bench.harness import ROOT, Bench, Command

WORKLOADS = ROOT / "bench/workloads"
TOLERANCE = 0.2
ATTEMPTS = 4


@dataclass
class Recipe:
    samples: int
    depth: int | None
    frequency: int
    size: int
    perf_arguments: Callable[[int], Command]
    # What is changed to reach the sample count on a faster or slower machine.
    tunes_size: bool = False


def python_with_stack_dumps(size: int) -> Command:
    return ["--call-graph", "dwarf", "-m", "8M", "python3.11d", WORKLOADS / "work.py", str(size)]


USUAL = ("flat", "fp", "dwarf", "many")
RECIPES = {
    "flat": Recipe(997_000, None, 30_000, 130, lambda size: [WORKLOADS / "mix.sh", str(size)]),
    "fp": Recipe(527_000, 26, 25_000, 60, lambda size: [
        "-g", "node", "--perf-basic-prof", WORKLOADS / "work.js", str(size), "4"], tunes_size=True),
    "dwarf": Recipe(34_300, 37, 4_000, 130, python_with_stack_dumps),
    "dwarf-large": Recipe(343_000, 37, 4_000, 1300, python_with_stack_dumps, tunes_size=True),
    "many": Recipe(43_700, None, 4_000, 600, lambda size: [
        "-g", "make", "-s", "-B", "-j2", "-C", "many"]),
}


def prepare_inputs(bench: Bench) -> None:
    python = pathlib.Path(shutil.which("python3.11d") or "python3.11d")
    (bench.folder / "blob").write_bytes(python.read_bytes()[:12_000_000])
    many = bench.folder / "many"
    many.mkdir(exist_ok=True)
    count = RECIPES["many"].size
    for i in range(count):
        (many / f"f{i}.c").write_text(f"int f{i}(int x) {{ return x * {i} + 1; }}\n")
    (many / "Makefile").write_text(f"all: {' '.join(f'f{i}.o' for i in range(count))}\n")


def count_samples(bench: Bench, path: pathlib.Path) -> int:
    return int(json.loads(bench.run([bench.pmuscope, "info", "--json", "-i", path]))["samples"])


def folded_stacks(bench: Bench, path: pathlib.Path) -> list[str]:
    return bench.run([bench.pmuscope, "export", "--no-inline", "-i", path]).splitlines()


def mean_depth(bench: Bench, path: pathlib.Path) -> float:
    stacks = [(line.count(";"), int(line.rsplit(" ", 1)[1])) for line in folded_stacks(bench, path)]
    return sum(depth * weight for depth, weight in stacks) / sum(weight for _, weight in stacks)


def recording(bench: Bench, name: str) -> pathlib.Path:
    """Makes the recording unless it is there."""
    recipe = RECIPES[name]
    path = bench.folder / f"{name}.data"
    if path.exists():
        return path
    prepare_inputs(bench)
    draft = path.with_suffix(".draft")
    frequency, size = recipe.frequency, recipe.size
    for _ in range(ATTEMPTS):
        print(f"recording {name} at {frequency} Hz, size {size}", flush=True)
        draft.unlink(missing_ok=True)
        bench.run(["env", "PATH=/usr/bin:/bin", "perf", "record", "--no-bpf-event",
                   "-e", "cpu-clock", "-F", str(frequency), "-o", draft,
                   *recipe.perf_arguments(size)])
        wanted = recipe.samples / count_samples(bench, draft)
        if abs(1 / wanted - 1) < TOLERANCE * 0.75:
            break
        if recipe.tunes_size:
            size = max(1, round(size * wanted))
        else:
            frequency = round(frequency * wanted)
    return draft.rename(path)


def describe(bench: Bench, name: str) -> None:
    """Prints how far the recording is from its recipe."""
    recipe, path = RECIPES[name], recording(bench, name)
    samples = count_samples(bench, path)
    bench.figure(f"{name}: sample count off its recipe by", 100 * abs(samples / recipe.samples - 1),
                 "%", f"{samples:,} samples, {path.stat().st_size / 1e6:.0f} MB",
                 at_most=100 * TOLERANCE)
    if recipe.depth:
        depth = mean_depth(bench, path)
        bench.figure(f"{name}: mean depth off its recipe by", 100 * abs(depth / recipe.depth - 1),
                     "%", f"{depth:.1f} frames", at_most=100 * TOLERANCE)
