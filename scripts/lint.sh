#!/usr/bin/env bash
# Checks formatting, and runs the linters and type checks. Run scripts/test.sh first, for its packages.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need clang-format clang-tidy libomp-dev shellcheck
need_python_packages ruff==0.8.4 mypy==1.14.0 matplotlib scipy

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
# Most of its time goes on the standard headers, which the sources of a unity build share. They
# also see each other's private names, so shadowing is left to the compiler.
rm -rf build-lint
cmake -S . -B build-lint -DBUILD_TESTING=ON >/dev/null
unity_files=$(find build-lint -path '*/Unity/*' -type f)
{
  echo "$unity_files"
  files '*.c' '*.cpp' | while read -r source; do
    if xargs cat <<<"$unity_files" | grep -F "/$source\"" >/dev/null; then continue; fi
    # Without the toolkit's headers, the sources that call CUDA cannot be parsed.
    if grep -qF "/$source\"" build-lint/compile_commands.json || ! grep -qE '#include.*(<cu|/cuda/)' "$source"; then
      echo "$source"
    fi
  done
} | xargs -n 1 -P "$(nproc)" clang-tidy -p build-lint --quiet \
  --extra-arg=-fno-caret-diagnostics --extra-arg=-Wno-shadow
