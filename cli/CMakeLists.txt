find_package(CLI11 2.1 QUIET)
find_package(nlohmann_json 3.9 QUIET)
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  message(STATUS "No CLI11 or nlohmann/json: leaving the tileblas command out")
  return()
endif()

add_executable(tileblas_cli child.cpp doctor.cpp examination.cpp for_python.cpp main.cpp run.cpp run_totals.cpp
               summary.cpp)
target_link_libraries(tileblas_cli PRIVATE tileblas_blas CLI11::CLI11 nlohmann_json::nlohmann_json)
# It needs no speed, and these two libraries take long to optimise.
target_compile_options(tileblas_cli PRIVATE -O0)
set_target_properties(tileblas_cli PROPERTIES OUTPUT_NAME tileblas)
add_dependencies(tileblas_cli tileblas)
install(TARGETS tileblas_cli DESTINATION bin)
