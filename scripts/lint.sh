#!/usr/bin/env bash
# Checks formatting, and runs the linters and type checks. Run scripts/test.sh first.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need clang-format clang-tidy libomp-dev shellcheck
need_python_packages ruff==0.8.4 mypy==1.14.0 matplotlib

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

say clang-format
files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' | xargs clang-format --dry-run --Werror

say includes
files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' | xargs scripts/check_includes.py

say shellcheck
files '*.sh' .ci/run | xargs shellcheck

say ruff and mypy
.venv/bin/ruff check
.venv/bin/ruff format --check
files '*.py' ':!testing' | xargs --no-run-if-empty .venv/bin/mypy --strict

say clang-tidy
# Without the toolkit's headers, the sources that call CUDA cannot be parsed.
files '*.c' '*.cpp' | while read -r source; do
  if grep -qF "/$source\"" build/compile_commands.json || ! grep -qE '#include.*(<cu|/cuda/)' "$source"; then
    echo "$source"
  fi
done | xargs -n 1 -P "$(nproc)" clang-tidy -p build --quiet --extra-arg=-fno-caret-diagnostics
