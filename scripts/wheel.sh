#!/usr/bin/env bash
# Builds the wheel into dist/, or into the given folder. It serves glibc 2.28 or later, CUDA 12 and
# 13, and Python 3.8 or later. The tools come from conda-forge, into build-wheel/.
# shellcheck source=scripts/common.sh
destination=$(realpath -m "${1:-$(dirname "$0")/../dist}")
source "$(dirname "$0")/common.sh"

tools=$PWD/build-wheel
if [[ ! -x $tools/bin/auditwheel ]]; then
  if ! conda=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "$0: it needs micromamba, mamba or conda, to get its compilers from conda-forge" >&2
    exit 2
  fi
  say "Installing the compilers and CUDA 12 into $tools, about 3.5 GB"
  rm -rf "$tools"
  # Later builds of Google Benchmark need a newer C++ library than such systems have.
  "$conda" create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
    gxx_linux-64=13 sysroot_linux-64=2.28 cmake ninja patchelf python=3.12 pip \
    cuda-version=12.9 cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static \
    libcublas-dev libcusolver-dev libcusparse-dev benchmark=1.6.1 cli11 nlohmann_json libhwloc
  # conda's compiler would make everything that it links look for libraries in its own folder.
  sed -i 's/-rpath /-rpath-link /' "$tools"/lib/gcc/*/*/specs
  "$tools/bin/python" -m pip install --quiet auditwheel==6.5.0
fi

unchecked=$(mktemp -d)
trap 'rm -rf "$unchecked"' EXIT
compilers=$tools/bin/$(uname -m)-conda-linux-gnu
export PATH=$tools/bin:$PATH CC=$compilers-gcc CXX=$compilers-g++ NVCC_CCBIN=$compilers-g++
# The wheel must neither point at this machine's folders nor need its C++ library.
define=--config-settings=cmake.define
python -m pip wheel --no-deps --disable-pip-version-check --wheel-dir "$unchecked" \
  "$define.CMAKE_PREFIX_PATH=$tools" "$define.CUDAToolkit_ROOT=$tools" \
  "$define.CMAKE_INSTALL_RPATH_USE_LINK_PATH=OFF" \
  "$define.CMAKE_EXE_LINKER_FLAGS=-static-libstdc++ -static-libgcc" .

# It takes Google Benchmark in. hwloc is optional, and is the system's if it is there.
LD_LIBRARY_PATH=$tools/lib auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat \
  --wheel-dir "$destination" --exclude 'libhwloc*' --exclude 'libtileblas*' "$unchecked"/*.whl
