if(NOT WEFT_FUZZ)
  return()
endif()

set(mutators json_mutator.cpp mutators.cpp protobuf_mutator.cpp ../support/samples.cpp)
add_executable(weft_fuzz targets.cpp ${mutators})
weft_uses_rapidjson(weft_fuzz)
target_include_directories(weft_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_fuzz PRIVATE weft::weft)
target_link_options(weft_fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(weft_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The mutators run before every input, and are not under test.
set_source_files_properties(${mutators} PROPERTIES COMPILE_OPTIONS "-O1;-fno-sanitize=all")
