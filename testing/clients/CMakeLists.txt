# Programs that the process tests run. Unless named "linked", they know only the system's BLAS.
find_library(OPENBLAS_LIBRARY openblas REQUIRED)
find_path(OPENBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
find_package(OpenMP COMPONENTS C)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/clients)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/clients)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/clients)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${OPENBLAS_INCLUDE_DIR})
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)

add_library(checked_product STATIC checked_product.c)

foreach(client square_dgemm square_dgesv tall_least_squares)
  add_executable(${client} ${client}.c)
  target_link_libraries(${client} PRIVATE ${OPENBLAS_LIBRARY} m
                                          $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_C>)
endforeach()
find_library(R_LIBRARY R)
if(R_LIBRARY)
  target_link_libraries(tall_least_squares PRIVATE ${R_LIBRARY})
  target_compile_definitions(tall_least_squares PRIVATE HAS_R)
endif()

add_executable(scenarios scenarios.c)
add_executable(scenarios_linked scenarios.c)
add_executable(throwing_xerbla throwing_xerbla.cpp)
add_library(eager_plugin MODULE eager_plugin.c)
add_executable(changing_operand changing_operand.c)
foreach(client scenarios throwing_xerbla eager_plugin changing_operand)
  target_link_libraries(${client} PRIVATE checked_product ${OPENBLAS_LIBRARY} Threads::Threads
                                          ${CMAKE_DL_LIBS})
endforeach()
target_link_libraries(scenarios_linked PRIVATE checked_product tileblas Threads::Threads
                                               ${CMAKE_DL_LIBS})
set_target_properties(throwing_xerbla PROPERTIES ENABLE_EXPORTS ON)

if(TILEBLAS_HAS_CUDA)
  add_executable(cuda_program cuda_program.c)
  target_link_libraries(cuda_program PRIVATE checked_product tileblas CUDA::cudart_static CUDA::cublas)
endif()

foreach(bits 32 64)
  add_library(marked_blas${bits} SHARED ../doubles/marked_blas.c)
  target_compile_definitions(marked_blas${bits} PUBLIC INT=int${bits}_t PRIVATE MARK=${bits}00)
  add_library(plugin${bits} MODULE plugin.c)
  target_link_libraries(plugin${bits} PRIVATE marked_blas${bits})
endforeach()

add_library(broken_driver MODULE ../doubles/broken_driver.c)
set_target_properties(broken_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/clients/broken_driver)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(fortran_client fortran_client.f90)
  set_target_properties(fortran_client PROPERTIES COMPILE_OPTIONS -ffpe-trap=invalid,zero,overflow)
  target_link_libraries(fortran_client PRIVATE ${OPENBLAS_LIBRARY})
endif()

find_library(SCALAPACK_LIBRARY scalapack-openmpi)
if(SCALAPACK_LIBRARY)
  add_executable(scalapack_client scalapack_client.c)
  target_link_libraries(scalapack_client PRIVATE ${SCALAPACK_LIBRARY})
endif()
