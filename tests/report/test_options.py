"""Options as perf's users and their scripts type them."""
import pytest

from support import perfdata
from support.perfdata import Event


@pytest.fixture(autouse=True)
def recording(own_folder):
    event = Event()
    perfdata.write([event], [event.sample(1 + i, 0x10, 0x21) for i in range(19)]
                   + [event.sample(30, 0x30, 0x21)])


@pytest.mark.parametrize("words", [("report", "-children"), ("report", "-g", "callee", "-sort=dso"),
                                   ("annotate", "f", "-stdio"), ("mem", "-json")], ids=str)
def test_a_long_option_with_one_dash(pmuscope, words):
    assert f"did you mean '-{words[-1].partition('=')[0]}'?" in pmuscope(*words, status=2).stderr


def test_a_value_may_look_like_one(pmuscope):
    assert "no sample passes" in pmuscope("report", "--comms", "-children").stderr
