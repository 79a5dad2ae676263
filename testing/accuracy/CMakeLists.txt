# The accuracy of emulation, as docs/accuracy.md promises it.
add_executable(accuracy devices_test.cpp exactness_test.cpp guard_test.cpp operands_test.cpp
               range_test.cpp ../suite/main.cpp)
add_executable(accuracy_table table.cpp)
foreach(target accuracy accuracy_table)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE tileblas GTest::gtest ${CMAKE_DL_LIBS})
endforeach()

# add_accuracy(NAME DEVICES [NAME=VALUE...]) runs the tests under those settings.
function(add_accuracy name devices)
  add_test(NAME accuracy.${name} COMMAND accuracy --gtest_brief=1)
  set_tests_properties(accuracy.${name} PROPERTIES SKIP_RETURN_CODE ${skipped} TIMEOUT 300
                       ENVIRONMENT "TILEBLAS_DEVICES=${devices};${ARGN}")
endfunction()

add_accuracy(host host)
add_accuracy(gpu 0)
if(TILEBLAS_HAS_CUDA)
  add_accuracy(strict_cuda 0 LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/strict_cuda)
endif()
