find_package(benchmark REQUIRED)
add_executable(weft_kernel_bench eager_bench.cpp fma_peak.cpp kernel_bench.cpp)
target_compile_options(weft_kernel_bench PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(weft_kernel_bench PRIVATE weft::weft benchmark::benchmark_main)
set_target_properties(weft_kernel_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(weft_gpu_bench gpu/device_memory.cpp gpu/main.cpp gpu/training.cpp gpu/vision.cpp)
# It only records graphs, so optimising it would cost build time and save none.
target_compile_options(weft_gpu_bench PRIVATE -O0)
target_include_directories(weft_gpu_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weft_gpu_bench PRIVATE weft::weft)
set_target_properties(weft_gpu_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
