"""<pmuscope/count.h> through the shared library, on the host and on the kernel's arm64 driver."""
import pytest

from support import product

ALL_ROUNDS = 1000


@pytest.mark.unsanitized
def test_the_example_counts_first_touches(pmuscope):
    lines = product.run(pmuscope.path.parent / "example-count").stdout.splitlines()
    faults = {title: int(count) for title, count, name in map(str.split, lines) if "faults" in name}
    assert faults["first-touch"] > 0 and faults["rows"] == faults["columns"] == 0


@pytest.fixture(scope="module")
def arm64(lab, cross_compile):
    guest = lab("arm64", cpus=1)
    guest.put(cross_compile("count/programs/against_read.c", library=True))
    return guest


@pytest.mark.parametrize("events", ["instructions:u,cycles:u", "cycles:u"])
def test_direct_reads_and_their_times_agree_with_read(arm64, events):
    with arm64.sysctl("kernel.perf_user_access", 1):
        seen = arm64.json("against_read", events)
    assert (seen["direct"], seen["values"], seen["times"]) == (ALL_ROUNDS,) * 3
    assert seen["child_direct"] and seen["child_loop"] == pytest.approx(2_000_000, rel=0.001)


def test_multiplexed_reads_agree_with_read(arm64):
    group = "{" + ",".join(["instructions:u"] * 4) + "}"
    with arm64.sysctl("kernel.perf_user_access", 1):
        seen = arm64.json("against_read", f"{group},{group}")
    assert (seen["values"], seen["times"]) == (ALL_ROUNDS,) * 2
    assert 0.2 < seen["share"] < 0.8


def test_without_user_access_nothing_faults(arm64):
    with arm64.sysctl("kernel.perf_user_access", 0):
        seen = arm64.json("against_read", "instructions:u,cycles:u")
    assert (seen["direct"], seen["values"], seen["times"]) == (0, ALL_ROUNDS, ALL_ROUNDS)
    assert seen["child_loop"] == pytest.approx(2_000_000, rel=0.001)
