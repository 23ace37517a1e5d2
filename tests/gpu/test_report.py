"""The GPU's part of `report`, on recordings whose readings are known exactly."""
import pathlib
import re
import struct

import pytest

from support.gpu_records import ACTUAL, LOAD, POWER, THROTTLED, extension_record, gpu_record

SECOND = 10**9
START = 100 * SECOND
IP_TID_TIME = 7
EXTENSION_MARKERS = 5


def spans(*values):
    """One for each second from the start."""
    return [(START + index * SECOND, START + (index + 1) * SECOND, value)
            for index, value in enumerate(values)]


def markers(tid, *regions):
    payload = struct.pack("<IIQ", 10, tid, 0)
    for name, begin, end in regions:
        payload += struct.pack("<BQ", 0, START + int(begin * SECOND)) + name.encode() + b"\0"
        payload += struct.pack("<BQ", 1, START + int(end * SECOND))
    return extension_record(EXTENSION_MARKERS, 1, payload)


def write_recording(*records, sample_seconds=(0, 1.5, 4)):
    data = b"".join(records) + b"".join(
        struct.pack("<IHHQIIQ", 9, 2, 32, 0x1000, 10, 10, START + int(when * SECOND))
        for when in sample_seconds)
    attr = struct.pack("<IIQQQ64x", 1, 96, 0, 1000, IP_TID_TIME) + bytes(16)
    header = struct.pack("<8s8Q32x", b"PERFILE2", 104, len(attr), 104, len(attr), 104 + len(attr),
                         len(data), 0, 0)
    pathlib.Path("perf.data").write_bytes(header + attr + data)


READINGS = [gpu_record("gt0", ACTUAL, spans(0, 1000, 2000, 600)),
            gpu_record("gt0", THROTTLED, spans(0, 0, 0, 0)[:2]),
            gpu_record("gt0", THROTTLED, spans(0, 0, 100, 100)[2:], reasons="thermal"),
            gpu_record("render", LOAD, spans(0, 50, 90, 20)),
            gpu_record("copy", LOAD, spans(0, 0, 0, 0), at_least=True),
            gpu_record("", POWER, spans(5, 25, 45, 17))]
REGIONS = [markers(10, ("load", 1, 2), ("draw", 2, 3.5)), markers(11, ("draw", 2.5, 4))]


def gt0(summary):
    return summary["devices"][0]["gts"][0]


@pytest.mark.parametrize("options, seconds, mhz", [
    ([], 4, 900),
    (["--time", "101,103"], 2, 1500),
    (["--time", "+1.5s,+2.5s"], 1, 1500),
    (["--time", "50%-100%"], 2, 1300),
    (["--region", "draw"], 2, 1300),
    (["--region", "draw,load"], 3, 1200),
    (["--region", "draw", "--tid", "10"], 1.5, 1533.33),
    (["--region", "draw", "--time", ",103"], 1, 2000),
    (["--time", "200,201"], 0, None),
])
def test_the_mean_is_over_the_chosen_time(pmuscope, options, seconds, mhz):
    write_recording(*READINGS, *REGIONS)
    gpu = pmuscope.json("report", *options)["gpu"]
    assert (gpu["seconds"], gt0(gpu)["actual_mhz"]) == (pytest.approx(seconds, abs=1e-5), mhz)


def test_the_text_has_the_run_and_each_region(pmuscope):
    write_recording(*READINGS, *REGIONS)
    text = pmuscope("report").stdout
    for line in (r"GPU over 4.000 s", r"0000:03:00.0  xe  23.0 W  \? C$",
                 r"gt0 +900 +0 +2000 +\? +\? +\? +50% thermal$", r"render +40% .* copy +\? ",
                 r"draw +2.000 +gt0 +1300 +\? +\? +100% +55% render$", r"load +1.000 +gt0 +1000 "):
        assert re.search(f"^ *{line}", text, re.M), text


def test_readings_need_no_samples(pmuscope):
    write_recording(*READINGS, sample_seconds=())
    assert gt0(pmuscope.json("report", "--time", "+2s,+3s")["gpu"])["actual_mhz"] == 2000


def test_a_recording_without_readings_has_no_gpu_part(pmuscope):
    write_recording(*REGIONS)
    assert "gpu" not in pmuscope.json("report") and "GPU" not in pmuscope("report").stdout


def test_what_cannot_be_read_is_skipped_and_said(pmuscope):
    write_recording(*READINGS, gpu_record("gt1", ACTUAL, spans(900), version=2),
                    gpu_record("gt0", ACTUAL, [(START, START + 9 * SECOND, float("nan"))]))
    report = pmuscope.json("report")
    assert [gt["actual_mhz"] for gt in report["gpu"]["devices"][0]["gts"]] == [900]
    assert any("2 records of GPU readings" in warning for warning in report["warnings"])


def test_names_from_the_recording_stay_text(pmuscope):
    write_recording(gpu_record("gt\x1b[m", THROTTLED, spans(100), "\x1b[2J", address="\x1b]0;"),
                    gpu_record("\x1b[1m", LOAD, spans(5), address="\x1b]0;"),
                    markers(10, ("\x1b[H", 0, 1)))
    assert "\x1b" not in pmuscope("report").stdout
