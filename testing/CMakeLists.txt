find_package(GTest REQUIRED)

set(skipped 77)
# The longest tests start first, so that no core is idle at the end.
set(early COST 100)

# CMake starts every test program of this folder through it.
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_SOURCE_DIR}/on_one_core.sh)

# Much of a test's compile time would go on optimising GoogleTest's macros.
string(REPLACE -O3 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp unit/*.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE tileblas_simulator tileblas_workload GTest::gmock_main)
include(GoogleTest)
set(discovery DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
gtest_discover_tests(unit_tests TEST_FILTER *Fault* ${discovery})
gtest_discover_tests(unit_tests TEST_FILTER -*Fault* ${discovery} ENVIRONMENT ALL_CORES=1)

add_executable(suite suite/api_test.cpp suite/gemm_test.cpp suite/general_test.cpp
               suite/kept_test.cpp suite/lapack_test.cpp suite/level3_test.cpp suite/main.cpp suite/whole_test.cpp)
target_include_directories(suite PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(suite PRIVATE tileblas GTest::gmock ${CMAKE_DL_LIBS})

# add_suite(NAME DEVICES TILE [NAME=VALUE...]) runs the suite under those settings.
function(add_suite name devices tile)
  add_test(NAME suite.${name} COMMAND suite --gtest_brief=1)
  set_tests_properties(suite.${name} PROPERTIES SKIP_RETURN_CODE ${skipped} TIMEOUT 300
                       ENVIRONMENT "TILEBLAS_DEVICES=${devices};TILEBLAS_TILE=${tile};${ARGN}")
endfunction()

foreach(kind host gpu)
  string(REPLACE gpu 0 device ${kind})
  add_suite(${kind} ${device} 16)
  add_suite(${kind}.tight_memory ${device} 16 TILEBLAS_MEMORY=24K TILEBLAS_THREADS=3)
  add_suite(${kind}.large_tiles ${device} 600 ALL_CORES=1)
  add_suite(${kind}.several ${device},${device},${device},${device} 13 TILEBLAS_MEMORY=64K)
  add_suite(${kind}.emulated ${device},${device},${device} 13 TILEBLAS_MATH=forced TILEBLAS_MEMORY=700K)
endforeach()
set_tests_properties(suite.host.emulated PROPERTIES ${early})
add_suite(gpu.with_host 0,host 16)
add_suite(gpu.emulated.large_tiles 0 600 TILEBLAS_MATH=forced)
add_suite(gpu.hostile_environment 0 600 NVIDIA_TF32_OVERRIDE=1 CUBLAS_EMULATION_STRATEGY=eager
          CUBLAS_EMULATE_SINGLE_PRECISION=1 CUBLAS_EMULATE_DOUBLE_PRECISION=1
          CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT=20 GTEST_FILTER=-Lapack*)

if(TILEBLAS_HAS_CUDA)
  add_subdirectory(doubles)
  add_suite(strict_cuda 0,1,2,3 16 TILEBLAS_MEMORY=64K ALL_CORES=1
            LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/strict_cuda)
  add_suite(strict_cuda.emulated 0,1 16 TILEBLAS_MATH=forced TILEBLAS_MEMORY=1M
            LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/strict_cuda)
endif()

add_subdirectory(accuracy)

# These reach the product only through its shared library, and UBSan makes them slow to compile.
if(TILEBLAS_SANITIZE)
  foreach(target suite accuracy accuracy_table)
    target_compile_options(${target} PRIVATE -fno-sanitize=undefined)
  endforeach()
endif()

# A sanitized library cannot be preloaded under programs that are not.
if(NOT TILEBLAS_SANITIZE)
  add_subdirectory(clients)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  foreach(topic bench binding cli copying gpu hangs install julia keeping library lifecycle limits loading memory
                names netlib no_gpu programs python r_models release strict_cuda strict_faults strict_whole_tasks
                structured summary trace wide_integers)
    set(launcher "$<$<IN_LIST:${topic},memory;netlib>:${CMAKE_CROSSCOMPILING_EMULATOR}>")
    add_test(NAME process.${topic} COMMAND "${launcher}" ${Python3_EXECUTABLE} -B -m unittest -v test_${topic}
             COMMAND_EXPAND_LISTS
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/process)
    set_tests_properties(process.${topic} PROPERTIES ENVIRONMENT BUILD_FOLDER=${PROJECT_BINARY_DIR}
                         SKIP_REGULAR_EXPRESSION "Ran 0 tests" TIMEOUT 600)
  endforeach()
  # It builds the project twice.
  set_tests_properties(process.python PROPERTIES TIMEOUT 1200)
  set_tests_properties(process.install process.memory process.netlib process.python PROPERTIES ${early})
  # One of these tests takes nearly all of the card's memory.
  set_tests_properties(process.gpu PROPERTIES RUN_SERIAL ON)
endif()
