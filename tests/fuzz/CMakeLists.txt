if(NOT WEFT_SANITIZE MATCHES fuzzer)
  return()
endif()

add_executable(weft_fuzz json_mutator.cpp targets.cpp)
target_include_directories(weft_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_fuzz PRIVATE weft::weft)
target_link_options(weft_fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(weft_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
