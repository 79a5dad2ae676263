# A second installation in strict_cuda/: the same library and module code, on the strict double.
set(folder ${PROJECT_BINARY_DIR}/strict_cuda)

add_library(strict_cuda SHARED strict_cublas.cpp strict_cuda.cpp strict_cuda_state.cpp
            strict_element_kernels.cpp strict_emulation.cpp
            ${PROJECT_SOURCE_DIR}/runtime/emulation/on_host.cpp)
target_include_directories(strict_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(strict_cuda PRIVATE CUDA::toolkit)
set_target_properties(strict_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${folder})

# The module looks for cuSOLVER by the major version in its header.
find_file(CUSOLVER_COMMON_HEADER cusolver_common.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
file(STRINGS ${CUSOLVER_COMMON_HEADER} definition REGEX "define CUSOLVER_VER_MAJOR")
string(REGEX MATCH "[0-9]+" cusolver_major "${definition}")
add_library(strict_cusolver MODULE strict_cusolver.cpp strict_decompositions.cpp
            strict_general_solvers.cpp)
target_include_directories(strict_cusolver PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(strict_cusolver PRIVATE strict_cuda CUDA::toolkit)
set_target_properties(strict_cusolver PROPERTIES OUTPUT_NAME cusolver SUFFIX .so.${cusolver_major}
                      LIBRARY_OUTPUT_DIRECTORY ${folder})

add_module(strict_cuda_module tileblas-cuda ${folder}/tileblas tileblas_cuda_objects strict_cuda)

set(copies COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:tileblas>
                   ${folder}/$<TARGET_SONAME_FILE_NAME:tileblas>)
foreach(name nvidia-ml.so.1 cublas.so.${CUDAToolkit_VERSION_MAJOR} cublasLt.so.${CUDAToolkit_VERSION_MAJOR})
  list(APPEND copies COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${folder}/lib${name})
endforeach()
if(TARGET tileblas_hwloc)
  list(APPEND copies COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:tileblas_hwloc>
                             ${folder}/tileblas)
endif()
add_custom_target(strict_cuda_installation ALL ${copies} VERBATIM)
add_dependencies(strict_cuda_installation tileblas strict_cuda_module strict_cusolver)
