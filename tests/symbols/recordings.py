"""Recordings made by hand, with one sample at each chosen address of a file."""
import collections
import pathlib
import re
import struct

from support import product

BASE = 0x7f0000000000
PAGE = 4096
KERNEL, USER = 1, 2
RECORD_SAMPLE, RECORD_COMM, RECORD_MMAP2 = 9, 3, 10
SAMPLE_IP_TID_TIME_CHAIN = 0x27
CONTEXTS = {KERNEL: 2**64 - 128, USER: 2**64 - 512}
MISC_BUILD_ID = 1 << 14


def record(kind, body, misc=USER):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def readelf(*arguments):
    return product.run("readelf", "--wide", "--debug-dump=no-follow-links", *arguments).stdout


def build_id(program):
    found = re.search(r"Build ID: (\w+)", readelf("--notes", program))
    return found and found[1]


def section_range(program, name):
    found = re.search(rf"\] {re.escape(name)} +\S+ +(\w+) \w+ (\w+)", readelf("-S", program))
    return range(int(found[1], 16), int(found[1], 16) + int(found[2], 16)) if found else range(0)


def mapping(name, start, size, offset, identity, mode=USER):
    pid = 1 if mode == USER else 2**32 - 1
    identity = bytes.fromhex(identity or "")
    body = struct.pack("<IIQQQI20sII", pid, pid, start, size, offset, len(identity), identity, 5, 2)
    return record(RECORD_MMAP2, body + f"{name}\0".encode(),
                  mode | (MISC_BUILD_ID if identity else 0))


def write_samples(mappings, addresses, mode=USER):
    data = record(RECORD_COMM, struct.pack("<II", 1, 1) + b"test\0") + mappings + b"".join(
        record(RECORD_SAMPLE, struct.pack("<QIIQQQQ", at, 1, 1, 1, 2, CONTEXTS[mode], at), mode)
        for at in addresses)
    attr = struct.pack("<IIQQQ", 1, 64, 0, 1, SAMPLE_IP_TID_TIME_CHAIN).ljust(64 + 16, b"\0")
    header = struct.pack("<8s8Q32x", b"PERFILE2", 104, len(attr), 104, len(attr),
                         104 + len(attr), len(data), 0, 0)
    pathlib.Path("perf.data").write_bytes(header + attr + data)


def write_recording(program, addresses):
    """Maps the program's code as the kernel would, BASE above its link addresses."""
    segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", readelf("-l", program))
    offset, start, size = (int(number, 16) for number in segment.groups())
    lead = offset % PAGE
    write_samples(mapping(pathlib.Path(program).absolute(), BASE + start - lead, size + lead,
                          offset - lead, build_id(program)),
                  [BASE + address for address in addresses])


def our_names(pmuscope, *options):
    return [sample.get("symbol") for sample in pmuscope.json_lines("script", *options)]


def our_counts(pmuscope, *options):
    """Samples by (dso, symbol), and the warnings."""
    report = pmuscope.json("report", "--no-children", "--sort", "dso,symbol", *options)
    counts = collections.Counter()
    for row in (row for event in report["events"] for row in event["rows"]):
        counts[row.get("dso"), row.get("symbol", "0x")] += row["self"]["samples"]
    return counts, report["warnings"]


def perf_counts(report):
    """The same from the text of PERF_REPORT."""
    counts = collections.Counter()
    for samples, dso, symbol in re.findall(r"^ *(\d+) *\|(.*?) *\|\[.\] (.*?) *$", report, re.M):
        counts[dso, symbol] += int(samples)
    return counts


PERF_REPORT = ("report", "--stdio", "-q", "--no-children", "-g", "none", "-t", "|",
               "-F", "sample,dso,sym")


def named(counts):
    return {key: count for key, count in counts.items() if count and not key[1].startswith("0x")}
