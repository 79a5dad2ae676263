"""`python -m tileblas ARGUMENT...` is `python ARGUMENT...` with tileblas preloaded."""

import os
import subprocess
import sys

from . import _library

if sys.argv[1:2] in ([], ["-h"], ["--help"]):
    sys.exit("usage: python -m tileblas (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]")
_library.make_global()
_library.preload_in_children()
# The same options, such as -O or -W, that multiprocessing passes on to its workers.
options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
if getattr(sys.stdout, "write_through", False):
    options.append("-u")
os.execv(sys.executable, [sys.executable, *options, *sys.argv[1:]])
