"""The recipes of docs/branches.md, and our exports against the optimisers' own conversions."""
import os
import pathlib
import re
import shutil

import pytest

from support import product

ROUNDS = "1500000"
LLVM = "/usr/lib/llvm-19/bin"

pytestmark = pytest.mark.unsanitized


def follow_recipe(pmuscope, title):
    page = (product.ROOT / "docs/branches.md").read_text()
    recipe = re.search(rf"^## {title}\n.*?```sh\n(.*?)```", page, re.M | re.S)[1]
    shutil.copy(product.ROOT / "tests/branch/programs/interpreter.c", "app.c")
    path = f"{pmuscope.path.parent}:{os.environ['PATH']}"
    return product.run("sh", "-ec", recipe, env=os.environ | {"PATH": path, "WORK": ROUNDS})


def sorted_lines(path):
    return sorted(pathlib.Path(path).read_text().splitlines())


def test_bolt(pmuscope):
    perf2bolt = product.need_program(f"{LLVM}/perf2bolt")
    result = follow_recipe(pmuscope, "BOLT")
    assert "traces mismatching disassembled function contents: 0 " in result.stdout
    assert product.run("./app.bolt", ROUNDS).stdout == result.stdout.partition("\n")[0] + "\n"
    profile = pathlib.Path("app.fdata").read_text()
    assert " collatz " in profile and "never_called" not in profile

    product.need_program("perf")
    product.run(perf2bolt, "app", "-p", "perf.data", "-o", "direct.fdata")
    assert sorted_lines("app.fdata") == sorted_lines("direct.fdata")


def test_autofdo(pmuscope):
    profgen = product.need_program("llvm-profgen-19")
    product.need_program("clang")
    result = follow_recipe(pmuscope, "AutoFDO")
    assert product.run("./app.fdo", ROUNDS).stdout == result.stdout
    assert re.match(r"collatz:\d+:", pathlib.Path("app.prof").read_text())
    assembly = product.run("clang", "-O2", "-gline-tables-only", "-fprofile-sample-use=app.prof",
                           "-S", "app.c", "-o", "-").stdout
    assert re.search(r"\.text\.hot[^\n]*\n\s*\.globl\s+collatz", assembly)

    product.need_program("perf")
    product.run(profgen, "--binary", "app", "--perfdata", "perf.data", "--skip-symbolization",
                "-o", "direct.raw")
    assert sorted_lines("app.raw") == sorted_lines("direct.raw")


def test_with_call_chains_only_the_export_works(pmuscope, compile_program):
    program = compile_program("branch/programs/interpreter.c")
    assert "perf2bolt" in pmuscope("record", "-b", "-g", program, "300000").stderr
    assert pmuscope("export", "--format", "bolt", "--binary", program).stdout.startswith("B ")
