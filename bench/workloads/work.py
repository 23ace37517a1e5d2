"""work.py N: parses, unparses, compiles, pickles and compares N modules of the standard library."""
import ast
import difflib
import pathlib
import pickle
import sys


def digest(path: pathlib.Path) -> int:
    source = path.read_text(encoding="utf-8")
    tree = ast.parse(source)
    text = ast.unparse(tree)
    compile(pickle.loads(pickle.dumps(tree)), path.name, "exec")
    return len(list(difflib.unified_diff(source.splitlines(), text.splitlines())))


def main(count: int) -> None:
    modules = sorted(pathlib.Path(ast.__file__).parent.glob("*.py"))
    for i in range(count):
        print(digest(modules[i % len(modules)]))


main(int(sys.argv[1]))
