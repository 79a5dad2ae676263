#!/usr/bin/env bash
# Builds the wheel into dist/, or into the given folder. It serves any Python 3.8 or later, on
# systems whose C and C++ libraries are as new as this one's; its manylinux tag says which.
# shellcheck source=scripts/common.sh
destination=$(realpath -m "${1:-$(dirname "$0")/../dist}")
source "$(dirname "$0")/common.sh"

need_build_packages
need patchelf
need_python_packages auditwheel==6.5.0

unchecked=$(mktemp -d)
trap 'rm -rf "$unchecked"' EXIT
# The wheel must not point at this machine's toolkit.
.venv/bin/pip wheel --no-deps --disable-pip-version-check --wheel-dir "$unchecked" \
  --config-settings cmake.define.CMAKE_INSTALL_RPATH_USE_LINK_PATH=OFF .

# cuBLAS comes from NVIDIA's wheels. hwloc is optional, and is the system's if it is there.
.venv/bin/auditwheel repair --wheel-dir "$destination" --exclude 'libcublas*' --exclude 'libhwloc*' \
  "$unchecked"/*.whl
if ! python3 -m zipfile --list "$unchecked"/*.whl | grep libtileblas-cuda >/dev/null; then
  say "This wheel was built without CUDA, and cannot use a GPU. Install the toolkit, and run this again."
fi
