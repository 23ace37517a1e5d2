"""The kernel, its modules and BPF programs."""
import json
import pathlib
import re

import pytest

from support.product import run
from symbols.recordings import (KERNEL, PERF_REPORT, build_id, mapping, named, our_counts,
                                perf_counts, write_samples)

KERNEL_LIKE = "symbols/programs/kernel_like.c"
TEXT, MODULE = 0xffffffff9a400000, 0xffffffffc0200000
STEP_LINE, SCHEDULE_LINE, PANIC_LINE = 4, 14, 19


def addresses_of(binary):
    return {name: int(address, 16)
            for address, name in re.findall(r"(\w+) T (\w+)", run("nm", binary).stdout)}


def frames(pmuscope, *options):
    result = pmuscope("script", "--json", "--inline", "-F", "+srcline", *options)
    return [[(frame.get("symbol"), frame.get("line")) for frame in json.loads(line)["stack"]]
            for line in result.stdout.splitlines()], result.stderr


def kernel_mapping(identity):
    return mapping("[kernel.kallsyms]_text", TEXT, 1 << 24, TEXT, identity, KERNEL)


@pytest.fixture
def vmlinux(compile_program):
    return compile_program(KERNEL_LIKE, "-nostdlib", "-static", "-Wl,--entry=_text",
                           "-fno-reorder-functions", "-fno-toplevel-reorder",
                           "-fcf-protection=none", "-Wl,-Ttext=0xffffffff81000000")


def test_vmlinux_gives_lines_under_kaslr(pmuscope, vmlinux):
    linked = addresses_of(vmlinux)
    write_samples(kernel_mapping(build_id(vmlinux)),
                  [TEXT + linked["schedule"] - linked["_text"]], KERNEL)
    expected = ([[("step", STEP_LINE), ("schedule", SCHEDULE_LINE)]], "")
    assert frames(pmuscope, "--vmlinux", vmlinux) == expected

    pmuscope("archive", "--vmlinux", vmlinux)
    assert frames(pmuscope, "-i", "perf.data.archive") == expected

    identity = build_id(vmlinux)
    packaged = pathlib.Path(f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    packaged.parent.mkdir(parents=True)
    packaged.symlink_to(vmlinux)
    assert frames(pmuscope, "--symfs", "root") == expected


def test_another_kernel_s_vmlinux_is_refused(pmuscope, vmlinux):
    write_samples(kernel_mapping("ab" * 20), [TEXT], KERNEL)
    stacks, warnings = frames(pmuscope, "--vmlinux", vmlinux)
    assert stacks == [[(None, None)]]
    assert "--vmlinux is not used" in warnings and "its build id is another" in warnings


@pytest.mark.parametrize("source", ["file", "xz", "kallsyms"])
def test_a_module_gives_lines(pmuscope, compile_program, source):
    run("ld", "-r", "--build-id", "-o", "demo.ko",
        compile_program(KERNEL_LIKE, "-c", "-fcf-protection=none"))
    identity, schedule = build_id("demo.ko"), MODULE + addresses_of("demo.ko")["schedule"]
    samples, expected = [schedule], [[("step", STEP_LINE), ("schedule", SCHEDULE_LINE)]]
    options = []
    if source == "xz":
        run("xz", "demo.ko")
    if source == "kallsyms":
        pathlib.Path("list").write_text(
            f"{TEXT:x} T _text\n{schedule:x} t schedule\t[demo]\n"
            f"{MODULE + 0x800:x} t panic\t[demo]\n")
        options = ["--kallsyms", "list"]
        samples.append(MODULE + 0x800)
        expected.append([("step", STEP_LINE), ("panic", PANIC_LINE)])
    path = pathlib.Path("demo.ko.xz" if source == "xz" else "demo.ko").absolute()
    write_samples(kernel_mapping("ab" * 20) + mapping(path, MODULE, 4096, 0, identity, KERNEL),
                  samples, KERNEL)
    assert frames(pmuscope, *options)[0] == expected


@pytest.fixture(scope="module")
def guest(lab, compile_program):
    """Has recorded the whole machine, with IBS made to see two of the lab module's functions."""
    guest = lab("zen4")
    listed = guest.run("cat /proc/kallsyms >kallsyms; tail -n 2000 kallsyms").stdout
    first, second = re.findall(r" [tT] ([a-z]\w+)\t\[pmuscope_lab]", listed)[3:5]
    guest.feed(f"op kernel:{first}+1\nop kernel:{second} repeat=2\n",
               compile_program("symbols/programs/bpf_spin.c"))
    guest.run("pmuscope record -a -F 250 -e cpu-clock -e ibs_op// -o machine.data bpf_spin")
    return guest


def in_kernel(counts):
    return {(dso, symbol): count for (dso, symbol), count in named(counts).items()
            if re.match(r"\[(?!vdso)|bpf_", dso)}


def test_an_archive_from_the_lab_has_perf_s_counts(pmuscope, perf, guest):
    guest.run("pmuscope archive -i machine.data")
    archive = guest.get("machine.data.archive")
    report = perf(*PERF_REPORT, "-i", archive, "--kallsyms", guest.get("kallsyms"))
    theirs = in_kernel(perf_counts(report.stdout))
    counts, warnings = our_counts(pmuscope, "-i", archive)
    assert in_kernel(counts) == theirs
    assert not any("no names" in warning for warning in warnings)
    assert any(symbol.endswith("_spinner") for _, symbol in theirs)
    assert sum(dso == "[kernel.kallsyms]" for dso, _ in theirs) > 10
    assert sum(dso.startswith("[") and dso != "[kernel.kallsyms]" for dso, _ in theirs) >= 2


def test_hidden_kallsyms(guest):
    report = "pmuscope script -i machine.data -F ip,sym,dso"
    with guest.sysctl("kernel.kptr_restrict", 2):
        stored = guest.run(report)
        hidden = guest.run(f"PMUSCOPE_STORE=/nowhere {report}")
    assert "do_syscall_64 ([kernel.kallsyms])" in stored.stdout and "no names" not in stored.stderr
    assert hidden.stderr.count("kernel.kptr_restrict") == 1
    in_the_kernel = re.findall(r"(\S+) \(\[kernel.kallsyms\]\)", hidden.stdout)
    assert set(in_the_kernel) == {"[unknown]"}
