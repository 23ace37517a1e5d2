"""A report names the build that ran, or shows addresses and says why."""
import os
import pathlib
import shutil
import stat

import pytest

from support.product import need_program, run
from symbols.recordings import named, our_counts

SPIN = "symbols/programs/spin.c"
WITH_ID, WITHOUT_ID = "-Wl,--build-id=sha1", "-Wl,--build-id=none"


@pytest.fixture(autouse=True)
def store(monkeypatch, tmp_path):
    monkeypatch.setenv("PMUSCOPE_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "perf-cache"))
    return tmp_path / "store"


@pytest.fixture
def build(compile_program):
    def build_as(name, *flags, in_place=False):
        if not in_place:
            pathlib.Path("spin").unlink(missing_ok=True)
        shutil.copy(compile_program(SPIN, f"-DHOT={name}", *flags), "spin")

    return build_as


def builds_named(pmuscope, *options):
    counts, warnings = our_counts(pmuscope, *options)
    return {symbol for _, symbol in named(counts) if symbol.endswith("_build")}, "\n".join(warnings)


def record(recorder, form, *command):
    if form == "pipe":
        with open("perf.data", "wb") as output:
            return recorder("record", "-e", "cpu-clock", "-o", "-", *command, stdout=output)
    options = ["-z"] if form == "zstd" else []
    return recorder("record", "-e", "cpu-clock", "-o", "perf.data", *options, *command)


@pytest.mark.parametrize("identity", [WITH_ID, WITHOUT_ID])
@pytest.mark.parametrize("form", ["file", "zstd", "pipe"])
def test_rebuild(pmuscope, build, store, form, identity):
    build("first_build", identity)
    record(pmuscope, form, "./spin")
    build("other_build", identity, in_place=True)
    assert builds_named(pmuscope)[0] == {"first_build"}
    assert "first_build" in pmuscope("script").stdout

    shutil.rmtree(store)
    names, warnings = builds_named(pmuscope)
    assert not names and "spin: the file does not match the recording" in warnings


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("form", ["file", "zstd", "pipe"])
def test_rebuild_after_perf_s_recording(pmuscope, perf, build, form, in_place):
    build("first_build")
    record(perf, form, "--no-bpf-event", "--no-buildid-cache", "./spin")
    assert builds_named(pmuscope)[0] == {"first_build"}
    build("other_build", in_place=in_place)
    names, warnings = builds_named(pmuscope)
    assert not names and "spin: the file does not match the recording" in warnings


def test_perf_s_cache(pmuscope, perf, build):
    build("first_build")
    perf("--buildid-dir", os.environ["PERF_BUILDID_DIR"], "record", "--no-bpf-event",
         "-e", "cpu-clock:u", "-o", "perf.data", "./spin")
    build("other_build")
    assert builds_named(pmuscope)[0] == {"first_build"}


def test_two_builds_in_one_recording(pmuscope, compile_program):
    first, other = (compile_program(SPIN, f"-DHOT={name}_build") for name in ("first", "other"))
    pmuscope("record", "sh", "-c", f"cp {first} spin; ./spin long; cp {other} spin; ./spin long")
    os.unlink("spin")
    assert builds_named(pmuscope)[0] == {"first_build", "other_build"}


def test_two_builds_that_nothing_tells_apart_have_no_names(pmuscope, compile_program):
    first, other = (compile_program(SPIN, f"-DHOT={name}_build", WITHOUT_ID)
                    for name in ("first", "other"))
    pmuscope("record", "sh", "-c", f"cp {first} spin; ./spin long; cp {other} spin; ./spin")
    names, warnings = builds_named(pmuscope)
    assert not names and "it changed during the recording" in warnings


@pytest.mark.parametrize("stacks", ["dwarf", "none"])
def test_a_program_that_deletes_itself(pmuscope, build, stacks):
    build("first_build")
    pmuscope("record", "--call-graph", stacks, "./spin", "delete")
    assert not os.path.exists("spin")
    assert builds_named(pmuscope)[0] == {"first_build"}


def test_a_program_stripped_since_it_ran(pmuscope, build):
    build("first_build")
    pmuscope("record", "./spin")
    run("strip", "spin")
    assert builds_named(pmuscope)[0] == {"first_build"}


def test_a_separate_debug_file_is_kept_too(pmuscope, build):
    build("first_build")
    run("objcopy", "--only-keep-debug", "spin", "spin.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=spin.debug", "spin")
    pmuscope("record", "./spin")
    os.unlink("spin")
    os.unlink("spin.debug")
    assert builds_named(pmuscope)[0] == {"first_build"}


def test_symfs(pmuscope, build, store):
    build("first_build", WITHOUT_ID)
    pmuscope("record", "./spin")
    shutil.rmtree(store)
    copy = pathlib.Path("root" + os.path.abspath("spin"))
    copy.parent.mkdir(parents=True)
    shutil.copy("spin", copy)
    os.unlink("spin")
    assert "spin: the file is not there" in builds_named(pmuscope)[1]
    assert builds_named(pmuscope, "--symfs", "root")[0] == {"first_build"}


def in_container(*namespaces):
    command = (need_program("unshare"), "--map-root-user", "--mount", *namespaces)
    if run(*command, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    return command


@pytest.mark.parametrize("identity", [WITH_ID, WITHOUT_ID])
def test_mount_namespace(pmuscope, compile_program, identity):
    inside, outside = (compile_program(SPIN, f"-DHOT={name}_build", identity)
                       for name in ("first", "other"))
    os.mkdir("app")
    shutil.copy(outside, "app/spin")
    pmuscope("record", *in_container(), "sh", "-c",
             f"mount -t tmpfs none app && cp {inside} app/spin && app/spin long")
    assert builds_named(pmuscope)[0] == {"first_build"}


def test_a_container_s_jit_map(pmuscope, build):
    build("first_build")
    result = pmuscope("record", *in_container("--pid", "--fork"), "sh", "-c",
                      "mount -t tmpfs none /tmp && exec ./spin jit")
    assert result.stdout == "/tmp/perf-1.map\n"
    assert our_counts(pmuscope)[0].most_common(1)[0][0][1] == "generated function"


def test_a_store_that_cannot_be_written_costs_one_warning(pmuscope, build, store):
    build("first_build")
    store.write_text("")
    assert pmuscope("record", "./spin").stderr.count("no copies of binaries are kept") == 1
    assert builds_named(pmuscope)[0] == {"first_build"}


def forget_everything(store):
    shutil.rmtree(store, ignore_errors=True)
    os.unlink("spin")


@pytest.mark.parametrize("identity", [WITH_ID, WITHOUT_ID])
@pytest.mark.parametrize("form", ["file", "zstd", "pipe"])
def test_an_archive_on_another_machine(pmuscope, build, store, form, identity):
    build("first_build", identity)
    record(pmuscope, form, "./spin")
    expected = pmuscope("script", "-F", "+srcline").stdout
    assert "first_build" in expected and "spin.c:" in expected
    pmuscope("archive")
    assert stat.S_IMODE(os.stat("perf.data.archive").st_mode) == 0o600
    forget_everything(store)
    build("other_build", identity)
    result = pmuscope("script", "-F", "+srcline", "-i", "perf.data.archive")
    assert (result.stdout, result.stderr) == (expected, "")
    assert not store.exists()


def test_an_archive_has_jit_names_and_perf_reads_it(pmuscope, perf, build, store):
    build("first_build")
    jit_map = perf.record("-e", "cpu-clock", "-o", "perf.data", "./spin", "jit").stdout.strip()
    expected = our_counts(pmuscope)
    assert expected[0].most_common(1)[0][0][1] == "generated function"
    pmuscope("archive", "-o", "first")
    os.unlink(jit_map)
    forget_everything(store)
    pmuscope("archive", "-i", "first", "-o", "second")
    assert our_counts(pmuscope, "-i", "second") == expected
    times = ("script", "-F", "time", "-i")
    assert perf(*times, "second").stdout == perf(*times, "perf.data").stdout


def test_an_archive_of_a_directory(pmuscope, perf, build, store):
    build("first_build")
    perf.record("--threads", "-e", "cpu-clock", "--call-graph", "dwarf", "-o", "perf.data",
                "./spin")
    expected = pmuscope("export").stdout
    assert "main;first_build" in expected
    pmuscope("archive", "-i", "perf.data/")
    forget_everything(store)
    assert pmuscope("export", "-i", "perf.data.archive").stdout == expected


def test_an_archive_from_a_pipe_to_a_pipe(pmuscope, build, store):
    build("first_build")
    recording = pmuscope("record", "-o", "-", "./spin", text=False).stdout
    archive = pmuscope("archive", "-i", "-", "-o", "-", input=recording, text=False).stdout
    forget_everything(store)
    pathlib.Path("copy").write_bytes(archive)
    assert builds_named(pmuscope, "-i", "copy")[0] == {"first_build"}


def test_a_damaged_archive_keeps_its_samples(pmuscope, build, store):
    build("first_build")
    pmuscope("record", "./spin")
    pmuscope("archive")
    forget_everything(store)
    archive = bytearray(pathlib.Path("perf.data.archive").read_bytes())
    start = os.path.getsize("perf.data")
    archive[start + 100:start + 2000] = bytes(1900)
    pathlib.Path("damaged").write_bytes(archive)
    counts, warnings = our_counts(pmuscope, "-i", "damaged")
    assert counts.total() == pmuscope.json("info")["samples"]
    assert any("its zstd data is damaged" in warning for warning in warnings)


def test_an_archive_never_replaces_its_recording(pmuscope, build):
    build("first_build")
    pmuscope("record", "./spin")
    assert "recording itself" in pmuscope("archive", "-o", "perf.data", status=1).stderr


def test_an_empty_jit_map_gets_a_warning(pmuscope, perf, build):
    build("first_build")
    jit_map = pathlib.Path(perf.record("-e", "cpu-clock", "-o", "perf.data", "./spin",
                                       "jit").stdout.strip())
    jit_map.write_text("\n")
    warnings = builds_named(pmuscope)[1]
    jit_map.unlink()
    assert "lists no functions" in warnings
