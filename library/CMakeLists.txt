# The shared libraries: the symbols of each API, and those of tileblas.h.
add_library(tileblas_exports OBJECT api.cpp ${PROJECT_SOURCE_DIR}/blas/batch.cpp
            ${PROJECT_SOURCE_DIR}/blas/entry_points.cpp)
target_link_libraries(tileblas_exports PUBLIC tileblas_lapack tileblas_blas)
add_library(tileblas_lapack_exports OBJECT ${PROJECT_SOURCE_DIR}/lapack/entry_points.cpp)
target_link_libraries(tileblas_lapack_exports PUBLIC tileblas_lapack)
# A tail call may overwrite the stack slots of string lengths that a C caller never made.
target_compile_options(tileblas_exports PRIVATE -fno-optimize-sibling-calls)
target_compile_options(tileblas_lapack_exports PRIVATE -fno-optimize-sibling-calls)

# No BLAS is linked: that would move a program off the one it chose.
add_library(tileblas SHARED load_hook.cpp timed.cpp)
set_source_files_properties(load_hook.cpp PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls")
add_library(tileblas::library ALIAS tileblas)
target_link_libraries(tileblas PRIVATE tileblas_exports tileblas_lapack_exports)
target_include_directories(tileblas PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_target_properties(tileblas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
tileblas_seal(tileblas ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

install(TARGETS tileblas DESTINATION lib)

# A whole BLAS: the same code, with OpenBLAS behind it for levels 1 and 2. It does not just depend on
# libtileblas.so, since another library's OpenBLAS could then come earlier in the loader's search.
find_library(OPENBLAS_LIBRARY openblas)
if(OPENBLAS_LIBRARY)
  add_library(tileblas_libblas SHARED)
  target_link_libraries(tileblas_libblas PRIVATE tileblas_exports
                        -Wl,--push-state,--no-as-needed ${OPENBLAS_LIBRARY} -Wl,--pop-state)
  set_target_properties(tileblas_libblas PROPERTIES OUTPUT_NAME blas SUFFIX .so.3
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tileblas)
  tileblas_seal(tileblas_libblas ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # The linker, unlike the loader, does not look into a library's dependencies.
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lib/tileblas/libblas.so
       CONTENT "INPUT(libblas.so.3 AS_NEEDED(-lopenblas))\n")
  install(TARGETS tileblas_libblas DESTINATION lib/tileblas)
  install(FILES ${PROJECT_BINARY_DIR}/lib/tileblas/libblas.so DESTINATION lib/tileblas)
else()
  message(STATUS "No OpenBLAS: leaving libblas.so.3 out")
endif()

# MKL exists only for x86-64. The names are bound lazily, to whichever library is then first.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  # The preprocessor cannot make upper case, so the table is read here.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/routines.def)
  file(STRINGS ${PROJECT_SOURCE_DIR}/routines.def names REGEX "^(BLAS|LAPACK)")
  list(TRANSFORM names REPLACE "^BLAS.*\\(cz, +([^,]+),.*" "c\\1;z\\1")
  list(TRANSFORM names REPLACE "^BLAS.*\\(sd, +([^,]+),.*" "s\\1;d\\1")
  list(TRANSFORM names REPLACE "^BLAS.*\\(sdcz, +([^,]+),.*" "s\\1;d\\1;c\\1;z\\1")
  list(TRANSFORM names REPLACE "^LAPACK\\(([^,]+), +([^,]+),.*" "s\\1;d\\1;c\\2;z\\2")
  foreach(name ${names})
    string(TOUPPER ${name} upper)
    string(APPEND mkl_names "name ${name}, ${name}\\nname ${upper}, ${name}\\n")
  endforeach()
  file(CONFIGURE OUTPUT tileblas_mkl_names.h CONTENT [[#define TILEBLAS_MKL_NAMES "@mkl_names@"]])
  add_library(tileblas_mkl_names MODULE mkl_names.cpp)
  target_include_directories(tileblas_mkl_names PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_options(tileblas_mkl_names PRIVATE LINKER:-z,lazy,--as-needed)
  set_target_properties(tileblas_mkl_names PROPERTIES OUTPUT_NAME tileblas-mkl-names
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tileblas)
  install(TARGETS tileblas_mkl_names DESTINATION lib/tileblas)
endif()

# For a parent project: what the installed package calls by this name.
add_library(tileblas_complete INTERFACE)
add_library(tileblas::tileblas ALIAS tileblas_complete)
target_link_libraries(tileblas_complete INTERFACE tileblas $<$<BOOL:${OPENBLAS_LIBRARY}>:${OPENBLAS_LIBRARY}>)
target_link_options(tileblas_complete INTERFACE ${TILEBLAS_KEEP_LINKED})

foreach(module tileblas_cuda tileblas_hwloc tileblas_mkl_names)
  if(TARGET ${module})
    add_dependencies(tileblas ${module})
  endif()
endforeach()

foreach(header cblas.h tileblas.h)
  configure_file(${PROJECT_SOURCE_DIR}/include/tileblas/${header}
                 ${PROJECT_BINARY_DIR}/include/tileblas/${header} COPYONLY)
endforeach()
