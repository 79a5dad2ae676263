add_library(tileblas_blas STATIC
  call.cpp
  level2.cpp
  programs/general.cpp
  programs/rank_update.cpp
  programs/symmetric.cpp
  programs/triangular.cpp
  stand_in.cpp)
target_link_libraries(tileblas_blas PUBLIC tileblas_frontend)
