#!/usr/bin/env python3
"""Checks that includes run one way between the folders of the given source files."""

import re
import sys
from pathlib import Path

BASICS = ["runtime/support/", "runtime/portable/", "runtime/*"]
RUNTIME = ["runtime/"]
# Each may include those before it.
PARTS = """* state/ loader/ settings/ machine/ cpu_library/ telemetry/ keeping/ copying/ offload/
    routing/ process/"""
FRONTEND = [f"frontend/{part}" for part in PARTS.split()]

# What each folder may include besides itself. "folder/*" is that folder without its subfolders.
# A file follows the first entry that it lies in.
ALLOWED = {
    "testing/": [""],
    "docs/": [],
    "include/": [],
    "bench/": ["blas/", "lapack/", "frontend/", *RUNTIME],
    "cli/": ["blas/", "lapack/", "frontend/", *RUNTIME],
    "library/": ["tileblas_mkl_names.h", "routines.def", "blas/", "lapack/", "frontend/", *RUNTIME],
    "blas/": ["routines.def", "frontend/", *RUNTIME],
    "lapack/": ["routines.def", "frontend/", *RUNTIME],
    **{part: [*FRONTEND[:place], *RUNTIME] for place, part in enumerate(FRONTEND)},
    "runtime/engine/": ["runtime/emulation/", "runtime/schedule/", "runtime/staging/", *BASICS],
    "runtime/schedule/": ["runtime/emulation/", "runtime/*"],
    "runtime/staging/": BASICS,
    "runtime/devices/cuda/": ["runtime/emulation/", *BASICS],
    "runtime/devices/host/": ["runtime/emulation/", *BASICS],
    "runtime/emulation/arithmetic/": ["runtime/portable/"],
    "runtime/emulation/": ["runtime/*"],
    "runtime/portable/": [],
    "runtime/topology/": BASICS,
    "runtime/support/": BASICS,
    "runtime/*": BASICS,
}


def lies_in(file: str, folder: str) -> bool:
    if folder.endswith("*"):
        return Path(file).parent == Path(folder).parent
    return file.startswith(folder)


def complaints(file: str) -> list[str]:
    home = next((folder for folder in ALLOWED if lies_in(file, folder)), None)
    if home is None:
        return [f"{file}: its folder has no entry in {__file__}"]
    return [
        f"{file}: {home} may not include {header}"
        for header in re.findall(r'(?m)^#include "(.*)"', Path(file).read_text())
        if not any(lies_in(header, folder) for folder in [home, "tileblas/", *ALLOWED[home]])
    ]


if __name__ == "__main__":
    found = [complaint for file in sys.argv[1:] for complaint in complaints(file)]
    sys.exit("\n".join(found) or None)
