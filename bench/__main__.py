"""./dev bench: runs the suites in bench/suites, each a module with a docstring and run(bench)."""
import argparse
import importlib
import pkgutil

from bench import suites
from bench.harness import Bench


def main() -> None:
    modules = {found.name: importlib.import_module(f"bench.suites.{found.name}")
               for found in pkgutil.iter_modules(suites.__path__)}
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all")
    parser.add_argument("--list", action="store_true", help="name the suites")
    parser.add_argument("--runs", type=int, default=3, help="runs for each median (default 3)")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in modules:
            parser.error(f"unknown suite '{name}'; choose from {', '.join(modules)}")
    for name in arguments.suites or modules:
        summary = (modules[name].__doc__ or "").split("\n")[0]
        if arguments.list:
            print(f"{name:14}{summary}")
        else:
            print(f"\n== {name}: {summary}", flush=True)
            modules[name].run(Bench(arguments.runs))


main()
