"""`python -m tileblas ARGUMENT...` is `python ARGUMENT...` under `tileblas run`."""

import os
import subprocess
import sys

from . import _command, _library

USAGE = """usage: python -m tileblas [-q] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]
       python -m tileblas (doctor | bench | run | --version) [ARGUMENT...]
-q leaves the summary out."""

words = sys.argv[1:]
if words[:1] in ([], ["-h"], ["--help"]):
    sys.exit(USAGE)
is_script = os.path.isfile(words[0]) or os.path.isfile(f"{words[0]}/__main__.py")
if words[0] in ("doctor", "bench", "run", "--version") and not is_script:
    _command.become(words)

# The same options, such as -O or -W, that multiprocessing passes on to its workers.
options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
if getattr(sys.stdout, "write_through", False):
    options.append("-u")
python = [sys.executable, *options, *words]
_library.make_global()
if _library.COMMAND.exists():
    _command.become(["run", *(["-q"] if words[0] == "-q" else []), "--", *python])
_library.preload_in_children()
os.execv(sys.executable, python)
