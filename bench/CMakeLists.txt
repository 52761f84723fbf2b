if(NOT WEFT_BUILD_EXAMPLES)
  return()
endif()

find_package(benchmark REQUIRED)
add_executable(weft_kernel_bench fma_peak.cpp kernel_bench.cpp)
target_compile_options(weft_kernel_bench PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(weft_kernel_bench PRIVATE weft::weft benchmark::benchmark_main)
set_target_properties(weft_kernel_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
