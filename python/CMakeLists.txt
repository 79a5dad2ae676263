# What a wheel holds. It is laid out like an install prefix, inside the package's folder.
add_custom_target(tileblas_wheel DEPENDS tileblas)

# A wheel cannot hold a symbolic link, so the library has only the name that programs record.
install(PROGRAMS $<TARGET_FILE:tileblas> DESTINATION lib RENAME libtileblas.so.0 COMPONENT wheel)
install(FILES ${PROJECT_SOURCE_DIR}/julia/tileblas.jl DESTINATION share/tileblas COMPONENT wheel)

if(TARGET tileblas_cli)
  add_dependencies(tileblas_wheel tileblas_cli)
  install(TARGETS tileblas_cli DESTINATION bin COMPONENT wheel)
endif()
foreach(module tileblas_hwloc tileblas_mkl_names)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION lib/tileblas COMPONENT wheel)
  endif()
endforeach()
if(TARGET tileblas_cuda)
  # NVIDIA's wheels lie beside the package. CUDA 13 has one folder, and CUDA 12 one for each library.
  set(folders cu13 cublas cusolver)
  list(TRANSFORM folders REPLACE ".+" "$ORIGIN/../../../nvidia/\\0/lib")
  set_target_properties(tileblas_cuda PROPERTIES INSTALL_RPATH "${folders}")
  install(TARGETS tileblas_cuda DESTINATION lib/tileblas COMPONENT wheel)
else()
  message(WARNING "Building without CUDA: this tileblas cannot use a GPU")
endif()
