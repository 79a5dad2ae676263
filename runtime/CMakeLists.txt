add_library(tileblas_runtime STATIC
  devices/cuda/loader.cpp
  devices/host/host_device.cpp
  engine/active_device.cpp
  engine/cpu_finish.cpp
  engine/device_pool.cpp
  engine/engine.cpp
  engine/execution.cpp
  engine/ledger.cpp
  engine/peer_link.cpp
  engine/round.cpp
  host_kernels.cpp
  matrix.cpp
  schedule/pipeline.cpp
  schedule/placement.cpp
  schedule/scheduler.cpp
  schedule/tile_cache.cpp
  schedule/tiling.cpp
  staging/chunk_queue.cpp
  staging/host_copy.cpp
  staging/output_pages.cpp
  staging/stager.cpp
  staging/staging_ring.cpp
  support/address_space.cpp
  support/cores.cpp
  support/file.cpp
  support/log.cpp
  support/module.cpp
  support/signals.cpp
  support/spinning.cpp
  support/thread.cpp
  support/work_queue.cpp)
target_link_libraries(tileblas_runtime PUBLIC tileblas_internal)
target_compile_definitions(tileblas_runtime PRIVATE TILEBLAS_CUDA_MAJOR="${CUDAToolkit_VERSION_MAJOR}")

# add_module(TARGET FILE FOLDER LIBRARY...) links a module that libtileblas.so can load from FOLDER.
function(add_module target file folder)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE tileblas_internal ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${folder})
  tileblas_seal(${target} ${PROJECT_SOURCE_DIR}/runtime/support/module.map)
endfunction()

if(TILEBLAS_HAS_CUDA)
  add_library(tileblas_cuda_objects OBJECT
    devices/cuda/context.cpp
    devices/cuda/cuda_device.cpp
    devices/cuda/fence.cpp
    devices/cuda/kernels.cpp
    devices/cuda/solver.cpp)
  target_link_libraries(tileblas_cuda_objects PRIVATE tileblas_internal CUDA::toolkit)
  # These few kernels use no host header, so nvcc need not know the host compiler's version.
  set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/devices/cuda/element_kernels)
  add_custom_command(OUTPUT element_kernels.o DEPENDS ${kernels}.cu ${kernels}.hpp VERBATIM
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -c ${kernels}.cu -o element_kernels.o -O2 -std=c++17
            -arch=all-major -allow-unsupported-compiler -Wno-deprecated-gpu-targets
            -I ${PROJECT_SOURCE_DIR} -Xcompiler -fPIC,-fvisibility=hidden)
  # The static CUDA runtime keeps our last error apart from the program's.
  add_module(tileblas_cuda tileblas-cuda ${PROJECT_BINARY_DIR}/lib/tileblas
             tileblas_cuda_objects CUDA::cudart_static CUDA::cublas)
  target_sources(tileblas_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/element_kernels.o)
  install(TARGETS tileblas_cuda DESTINATION lib/tileblas)
endif()

find_library(HWLOC_LIBRARY hwloc)
find_path(HWLOC_INCLUDE_DIR hwloc.h)
if(HWLOC_LIBRARY AND HWLOC_INCLUDE_DIR)
  add_module(tileblas_hwloc tileblas-hwloc ${PROJECT_BINARY_DIR}/lib/tileblas ${HWLOC_LIBRARY})
  target_sources(tileblas_hwloc PRIVATE topology/hwloc_topology.cpp)
  target_include_directories(tileblas_hwloc SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
  install(TARGETS tileblas_hwloc DESTINATION lib/tileblas)
else()
  message(STATUS "No hwloc: leaving its module out, so threads will not be placed near their GPUs")
endif()
