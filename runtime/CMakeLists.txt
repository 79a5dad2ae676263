file(GLOB sources CONFIGURE_DEPENDS *.cpp devices/host/*.cpp emulation/*.cpp engine/*.cpp
     schedule/*.cpp staging/*.cpp support/*.cpp)
add_library(tileblas_runtime STATIC ${sources} devices/cuda/loader.cpp
            devices/cuda/other_processes.cpp)
target_link_libraries(tileblas_runtime PUBLIC tileblas_internal)

# add_module(TARGET FILE FOLDER LIBRARY...) links a module that libtileblas.so can load from FOLDER.
function(add_module target file folder)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE tileblas_internal ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY ${folder})
  tileblas_seal(${target} ${PROJECT_SOURCE_DIR}/runtime/support/module.map)
endfunction()

# A target that loads cuBLAS at run time also looks in the toolkit's folder.
function(look_for_cublas target)
  cmake_path(GET CUDA_cublas_LIBRARY PARENT_PATH folder)
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${folder})
  if(CMAKE_INSTALL_RPATH_USE_LINK_PATH)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folder})
  endif()
endfunction()

if(TILEBLAS_HAS_CUDA)
  add_library(tileblas_cuda_objects OBJECT
    devices/cuda/context.cpp
    devices/cuda/cuda_device.cpp
    devices/cuda/cusolver.cpp
    devices/cuda/emulator.cpp
    devices/cuda/fence.cpp
    devices/cuda/kernels.cpp
    devices/cuda/libraries.cpp
    devices/cuda/pinned_memory.cpp
    devices/cuda/solver.cpp)
  target_link_libraries(tileblas_cuda_objects PRIVATE tileblas_internal CUDA::toolkit)
  target_compile_definitions(tileblas_cuda_objects PRIVATE
                             TILEBLAS_HAS_NVCC=$<IF:$<BOOL:${TILEBLAS_NVCC}>,true,false>)
  # The static CUDA runtime keeps our last error apart from the program's.
  add_module(tileblas_cuda tileblas-cuda ${PROJECT_BINARY_DIR}/lib/tileblas
             tileblas_cuda_objects CUDA::cudart_static)
  look_for_cublas(tileblas_cuda)
  if(TILEBLAS_NVCC)
    # These use only a few small host headers, so nvcc need not know the host compiler's version.
    foreach(kernels element_kernels emulation_kernels lu_kernels trsm_kernel)
      set(source ${CMAKE_CURRENT_SOURCE_DIR}/devices/cuda/${kernels}.cu)
      add_custom_command(OUTPUT ${kernels}.o DEPENDS ${source} DEPFILE ${kernels}.d VERBATIM
        COMMAND ${TILEBLAS_NVCC} -c ${source} -o ${kernels}.o -MMD -MF ${kernels}.d -O2 -std=c++17
                -arch=${TILEBLAS_CUDA_ARCH} -allow-unsupported-compiler -Wno-deprecated-gpu-targets
                -I ${PROJECT_SOURCE_DIR} -Xcompiler -fPIC,-fvisibility=hidden)
      target_sources(tileblas_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${kernels}.o)
    endforeach()
  else()
    message(STATUS "No nvcc: the GPUs will serve only level 3 without TRMM, in native arithmetic")
    target_sources(tileblas_cuda PRIVATE devices/cuda/no_kernels.cpp)
  endif()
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
