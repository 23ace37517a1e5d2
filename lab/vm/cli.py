"""The command line of `./dev lab`."""
import argparse
import codecs
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

from lab.vm import build, machine
from lab.vm.guest import Guest
from lab.vm.host import LabError, note

LAB_FAILED = 125
GTS = 2


def existing_file(text: str) -> Path:
    found = text if Path(text).is_file() or "/" in text else shutil.which(text)
    if not found or not Path(found).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(found)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev lab", usage="%(prog)s [OPTION...] -- COMMAND [ARGUMENT...]", allow_abbrev=False,
        description="Runs a command in an emulated machine with AMD BRS and IBS and an Intel GPU's "
        "PMU, and returns its output and status. The guest has busybox, perf and pmuscope.",
        epilog=f"The status is {LAB_FAILED} if the lab itself fails. See docs/lab.md.")
    add = parser.add_argument
    add("--machine", type=str.lower, choices=machine.NAMES, default="zen4", help="default: zen4")
    add("--gpu", type=str.lower, choices=machine.GPUS, help="default: xe")
    add("--gpu-wave", action="append", default=[], metavar="STEP,...",
        type=lambda text: "".join(text.lower().split()),
        help="a GT's frequency, repeated; a step is MHZ:MS, REQUESTED/ACTUAL:MS or idle:MS; "
        "give it once for GT 0 and again for GT 1")
    add("--stream", type=Path, metavar="FILE",
        help="the branches, loads, stores and fetches that a --with program is to execute")
    add("--with", dest="programs", action="append", default=[], type=existing_file, metavar="FILE",
        help="put a program and its libraries on the guest's PATH")
    add("--out", type=Path, metavar="DIR",
        help="bring back what the command leaves in /out, its working folder")
    add("--user", action="store_true", help="run as an ordinary user, not as root")
    add("--no-pmu", action="store_true", help="a machine with no hardware PMU")
    add("--virtual-time", action="store_true",
        help="time follows the instructions executed, whatever the host's load")
    add("--cpus", type=positive, default=2, metavar="N", help="default: 2")
    add("--kernel-param", action="append", default=[], metavar="KEY=VALUE",
        help="add to the kernel's command line")
    add("--module-param", action="append", default=[], metavar="KEY=VALUE",
        help="add to the module's parameters")
    add("--timeout", type=positive, default=300, metavar="SECONDS",
        help="end the guest after this long and show its console; default: 300")
    add("--build-module", action="store_true", help="only compile the module and print its path")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def parse_arguments() -> tuple[argparse.Namespace, machine.Machine]:
    parser = make_parser()
    options = parser.parse_args()
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command and not options.build_module:
        parser.error("give a command after --")
    if len(options.gpu_wave) > GTS:
        parser.error(f"the GPU has {GTS} GTs, so --gpu-wave can be given {GTS} times")
    if options.stream and not options.programs:
        parser.error("--stream needs the program that it describes: add --with PROGRAM")
    names = [program.name for program in {path.absolute() for path in options.programs}]
    if len(names) != len(set(names)):
        parser.error("two --with files have the same name")
    chosen = machine.Machine(
        name=options.machine, gpu=options.gpu or "xe", gpu_waves=tuple(options.gpu_wave),
        pmu=not options.no_pmu, virtual_time=options.virtual_time, cpus=options.cpus,
        kernel_params=tuple(options.kernel_param), module_params=tuple(options.module_param))
    if not chosen.has_module and (options.gpu or options.gpu_wave or options.stream or
                                  options.module_param):
        parser.error("--gpu, --gpu-wave, --stream and --module-param need the models, "
                     "which arm64 and --no-pmu leave out")
    return options, chosen


def read_stream(path: Path) -> str:
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8", errors="replace")


def pass_on(channel: int, data: bytes) -> None:
    output = sys.stdout.buffer if channel == 1 else sys.stderr.buffer
    output.write(data)
    output.flush()


def run_command(options: argparse.Namespace, chosen: machine.Machine) -> int:
    stream = read_stream(options.stream) if options.stream else None
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    guest = Guest(chosen)
    try:
        guest.prepare()
        for program in options.programs:
            guest.put(program)
        if stream is not None:
            guest.feed(stream, str(options.stream), options.programs)
        elif chosen.has_module:
            note("no --stream, so branch and IBS samples are invented")
        # By its bare name, busybox's shell would prefer an applet of its own.
        program, *arguments = options.command
        if program in (path.name for path in options.programs):
            program = f"/usr/local/bin/{program}"
        status = guest.execute(f"cd /out && {shlex.join([program, *arguments])}", pass_on,
                               options.timeout, options.user)
        if options.out:
            guest.fetch_folder("/out", options.out)
        return status
    finally:
        guest.close()


def main() -> int:
    options, chosen = parse_arguments()
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        if options.build_module:
            print(build.module())
            return 0
        return run_command(options, chosen)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        note(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except LabError as error:
        note(str(error))
    return LAB_FAILED
