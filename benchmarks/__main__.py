"""Usage: python benchmarks SCRIPT [PART]... --data FOLDER

`python benchmarks SCRIPT --help` lists a script's parts."""

import ast
import runpy
import sys
from pathlib import Path

SCRIPTS = {
    path.stem: ast.get_docstring(ast.parse(text)).splitlines()[0]
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if '\nif __name__ == "__main__"' in (text := path.read_text(encoding="utf-8"))
}

if len(sys.argv) < 2 or sys.argv[1] not in SCRIPTS:
    sys.exit("\n".join([__doc__, "", *(f"{name:16}{job}" for name, job in SCRIPTS.items())]))
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
