"""The report on a terminal."""
import fcntl
import os
import pty
import struct
import subprocess
import termios
import unicodedata

import pytest

from support import perfdata
from support.gpu_records import ACTUAL, LOAD, gpu_record
from support.perfdata import Event


def screen(pmuscope, rows, columns, *options):
    controller, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    with subprocess.Popen([pmuscope.path, "report", *options], stdout=terminal, stderr=terminal,
                          env={**os.environ, "TERM": "dumb", "LC_ALL": "C.UTF-8"}) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):
            while True:
                shown += os.read(controller, 1 << 16)
    os.close(controller)
    assert process.returncode == 0
    return shown.decode().splitlines()


def width(text):
    return sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)


@pytest.mark.parametrize("columns", [40, 41, 80])
def test_wide_characters_keep_the_columns(pmuscope, columns):
    event = Event()
    perfdata.write([event], [event.map(1, 0, 0x100, "/" + "日本語" * 20), event.sample(2, 0x10),
                             event.map(3, 0x100, 0x100, "/é"), event.sample(4, 0x110)])
    rows = [line for line in screen(pmuscope, 24, columns, "--no-children", "-s", "dso,sym")
            if "50.00%" in line]
    assert len({width(row.rpartition("0x")[0]) for row in rows}) == 1 < len(rows)
    assert max(map(width, rows)) <= columns


@pytest.mark.parametrize("rows", [24, 30, 60])
@pytest.mark.parametrize("events, gts", [(1, 2), (1, 12), (2, 2), (4, 0)])
def test_the_default_view_fits_with_gpus_and_several_events(pmuscope, rows, events, gts):
    events = [Event(f"event{i}", 1 + i) for i in range(events)]
    parts = [(f"gt{i}", ACTUAL) for i in range(gts)]
    parts += [(name, LOAD) for name in ("render", "copy", "video", "compute") if gts]
    perfdata.write(events, [gpu_record(*part, [(1, 10**6, 70 if part[1] == LOAD else 1740)])
                            for part in parts]
                   + [event.sample(2 + i, 16 * i + 8, 0x9999) for i in range(99)
                      for event in events])
    lines = screen(pmuscope, rows, 80)
    assert sum((len(line) - 1) // 80 + 1 if line else 1 for line in lines) < rows, "\n".join(lines)
    assert any("1740" in line for line in lines) == bool(gts)
    assert sum("1740" in line for line in screen(pmuscope, rows, 80, "--limit", "0")) == gts


@pytest.mark.parametrize("name, shown", [
    ("std::map<" + "pair<int, long>, " * 9 + "int>::find<a>", "std::map<...>::find<a>"),
    ("<Queue<" + "u8, " * 30 + "u8> as Drop>::drop", "<Queue<...> as Drop>::drop"),
    ("operator<" + "x" * 99 + "end", "x...x")], ids=["c++", "rust", "unclosed"])
def test_a_long_name_loses_its_template_arguments_first(pmuscope, name, shown):
    event = Event()
    perfdata.write([event], [event.map(1, 0, 0x100, "/" + name), event.sample(2, 0x10)])
    assert shown in screen(pmuscope, 24, 80, "--sort", "dso")[-1]
    assert name in pmuscope("report", "--sort", "dso").stdout
