add_library(tileblas_blas STATIC
  call.cpp
  programs/programs.cpp
  stand_in.cpp)
target_link_libraries(tileblas_blas PUBLIC tileblas_frontend)
