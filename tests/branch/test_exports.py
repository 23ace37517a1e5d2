"""`export --format bolt` and `autofdo`, on made-up stacks."""
import pathlib
import shutil

import pytest

from support import product
from support.branch_recording import (ANY_CALL, COMMON_ROUND, MISPREDICTED, TEN_ROUNDS,
                                      every_stack, symbol_addresses, write_recording)

KERNEL, ELSEWHERE, PIE_BIAS = 0xffffffff81000000, 0x7f0000001000, 0x555555554000


@pytest.fixture(scope="module")
def branchy(compile_program):
    return compile_program("branch/programs/branchy.c", "-no-pie")


def export(pmuscope, form, program, **options):
    return pmuscope("export", "--format", form, "--binary", program, **options)


@pytest.mark.parametrize("linking, bias", [("-no-pie", 0), ("-pie", PIE_BIAS)])
def test_bolt_records_use_link_addresses(pmuscope, compile_program, linking, bias):
    program = compile_program("branch/programs/branchy.c", linking)
    at = {name: f"{address:x}" for name, address in symbol_addresses(program).items()}
    stack = [(ELSEWHERE, "loop"), ("likely", "dispatch", MISPREDICTED), ("dispatch", ELSEWHERE)]
    write_recording(program, 3 * [stack], bias=bias)
    assert sorted(export(pmuscope, "bolt", program).stdout.splitlines()) == sorted([
        f"B X:0 {at['loop']} 3 0", f"f {at['loop']} {at['likely']} 3",
        f"B {at['likely']} {at['dispatch']} 3 3", f"F {at['dispatch']} {at['dispatch']} 3",
        f"B {at['dispatch']} X:0 3 0"])


def test_volume_and_coverage_are_told(pmuscope, branchy):
    write_recording(branchy, every_stack(COMMON_ROUND))
    notes = export(pmuscope, "autofdo", branchy).stderr
    assert "64 of the 64 recorded branches, and 60 ranges" in notes
    assert "105 executed instructions" in notes
    assert "covers 2 of " in notes and "thin" in notes


def test_the_kernels_entries_and_bad_ranges_stay_out(pmuscope, branchy):
    at = symbol_addresses(branchy)
    write_recording(branchy, [[("again", "top"), (KERNEL, "back"), ("again", "top"),
                               ("again", "top")]])
    result = export(pmuscope, "bolt", branchy)
    assert result.stdout == f"B {at['again']:x} {at['top']:x} 3 0\n" \
        f"f {at['back']:x} {at['again']:x} 1\n"
    assert "hole" in result.stderr and "cannot have run" in result.stderr


@pytest.mark.parametrize("form", ["bolt", "autofdo"])
@pytest.mark.parametrize("stacks, options, message", [
    ([[(ELSEWHERE, ELSEWHERE + 8), (ELSEWHERE + 9, ELSEWHERE)]], {}, "the profile is empty"),
    ([[]], {}, "no sample holds a branch"),
    ([2 * [("dispatch", "often")]], {"branch_filter": ANY_CALL}, "only some kinds"),
], ids=["elsewhere", "empty stacks", "calls only"])
def test_an_empty_profile_fails_and_keeps_the_old_file(pmuscope, branchy, form, stacks, options,
                                                       message):
    write_recording(branchy, stacks, **options)
    pathlib.Path("profile").write_text("old")
    assert message in pmuscope("export", "--format", form, "--binary", branchy, "-o", "profile",
                               status=1).stderr
    assert pathlib.Path("profile").read_text() == "old"


def test_the_program_must_be_the_recorded_one(pmuscope, branchy, compile_program, tmp_path):
    write_recording(branchy, every_stack(TEN_ROUNDS))
    assert "--binary" in pmuscope("export", "--format", "bolt", status=2).stderr
    assert "did not run" in export(pmuscope, "bolt", shutil.which("true"), status=1).stderr
    assert "ELF" in export(pmuscope, "bolt", product.ROOT / "dev", status=1).stderr
    rebuilt = compile_program("branch/programs/branchy.c", "-no-pie", "-O0")
    assert "build ids differ" in export(pmuscope, "bolt", rebuilt, status=1).stderr
    renamed = shutil.copy(branchy, tmp_path / "renamed")
    assert export(pmuscope, "bolt", renamed).stdout == export(pmuscope, "bolt", branchy).stdout
