# What a wheel holds. It is laid out like an install prefix, inside the package's folder.
add_custom_target(tileblas_wheel DEPENDS tileblas)

# A wheel cannot hold a symbolic link, so the library has only the name that programs record.
install(PROGRAMS $<TARGET_FILE:tileblas> DESTINATION lib RENAME libtileblas.so.0 COMPONENT wheel)
install(FILES ${PROJECT_SOURCE_DIR}/julia/tileblas.jl DESTINATION share/tileblas COMPONENT wheel)

install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/plot.py DESTINATION share/tileblas COMPONENT wheel)

foreach(program tileblas_cli tileblas-bench)
  if(TARGET ${program})
    add_dependencies(tileblas_wheel ${program})
    install(TARGETS ${program} DESTINATION bin COMPONENT wheel)
  endif()
endforeach()
foreach(module tileblas_hwloc tileblas_mkl_names)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION lib/tileblas COMPONENT wheel)
  endif()
endforeach()
if(TARGET tileblas_cuda)
  # NVIDIA's wheels lie beside the package. CUDA 13 has one folder, and CUDA 12 one for each library.
  get_property(toolkit TARGET tileblas_cuda PROPERTY INSTALL_RPATH)
  set_property(TARGET tileblas_cuda PROPERTY INSTALL_RPATH $ORIGIN/../../../nvidia/cu13/lib
               $ORIGIN/../../../nvidia/cublas/lib ${toolkit})
  if(TARGET tileblas-bench)
    set_property(TARGET tileblas-bench APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../nvidia/cu13/lib
                 $ORIGIN/../../nvidia/cublas/lib)
  endif()
  install(TARGETS tileblas_cuda DESTINATION lib/tileblas COMPONENT wheel)
else()
  message(WARNING "Building without CUDA: this tileblas cannot use a GPU")
endif()
