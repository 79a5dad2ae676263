#!/usr/bin/env bash
# Builds tileblas and runs the tests, the GPU ones too where there is a GPU.
# With --sanitizers, it then runs them again under ASan with UBSan, and under TSan.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

if (($# > 1)) || [[ ${1:---sanitizers} != --sanitizers ]]; then
  echo "usage: $0 [--sanitizers]" >&2
  exit 2
fi

need_build_packages
need_tool python3 python3
need libgtest-dev libgmock-dev

run_tests=(ctest --output-on-failure --no-tests=error --parallel "$(nproc)" --test-dir)

# CI has no GPU, and each kind of card takes half a minute to compile for.
for_ci=()
[[ -z ${CI:-} ]] || for_ci=(-DTILEBLAS_CUDA_ARCH=sm_90)
build build -DBUILD_TESTING=ON -DTILEBLAS_WERROR="${CI:-OFF}" "${for_ci[@]}"
"${run_tests[@]}" build
(($# == 1)) || exit 0

# Older sanitizers cannot cope with the address randomisation of newer kernels.
fixed_addresses=(setarch -R)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()

# The other variants of the suite, and the tests of the emulating engine, reach the same code.
slow_and_covered='suite.host$|suite.host.emulated'

# sanitize SANITIZERS OPTIMISATION SUITE_FILTER EXCLUDED_TESTS
sanitize() {
  local folder=build-${1%,*}
  build "$folder" -DTILEBLAS_SANITIZE="$1" -DTILEBLAS_WITH_CUDA=OFF -DTILEBLAS_BUILD_BENCH=OFF \
    -DTILEBLAS_BUILD_CLI=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$2 -g1"
  # TSan cannot see how OpenBLAS's own threads synchronise.
  OPENBLAS_NUM_THREADS=1 GTEST_FILTER=$3 TSAN_OPTIONS=suppressions=$PWD/testing/tsan_suppressions.txt \
    "${fixed_addresses[@]}" "${run_tests[@]}" "$folder" --exclude-regex "$slow_and_covered|$4"
}

# The precisions differ only in the size of an element, so these take the smallest and the largest.
# At -O1 this build would take longer than its tests.
sanitize address,undefined -Og '-*/1.*:*/2.*:*/Whole.*/d:*/Whole.*/c' 'gpu|Emulated.*Recovers|AnAddress'
# Races do not depend on it at all, nor on the kind of fault, nor on the data, nor on which of
# two like routines runs.
left_out='gpu|AnAddress|Simulator|Recovers|Half(Written|Copied)|TwoFaults.*trsm|accuracy|/(syrk|trmm)'
# Emulation is very slow here. The fault sweeps with a side, and a deep Cholesky, stand for it.
left_out+='|Emulated(/|syrk|gemm)|EmulatingEngine.(DeepInv|EveryForm|TheBits|Stops|OnASlow|Where)'
sanitize thread -O1 '-*/1.*:*/2.*:*/3.*:*/Whole.*/d:*/Whole.*/c:*/Whole.*/z' "$left_out"
