cmake_minimum_required(VERSION 3.22)
project(weft VERSION 0.1.0 DESCRIPTION "TensorFlow.js rebuilt in C++20" LANGUAGES C CXX)

option(WEFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_ONE_SIMD_TARGET "Build kernels for this machine's instruction set alone" OFF)
option(WEFT_FUZZ "Build the fuzzers; needs Clang" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(EMSCRIPTEN)
  add_subdirectory(src/wasm)
  return()
endif()

include(cmake/targets.cmake)

# In dependency order: a folder uses only those before it. Each declares itself with weft_library.
foreach(folder platform core keras_reader plan backend/reference backend/cpu backend/gpu backend/cuda backend/webgpu
               backend/webgl engine ops autodiff io data train distributed runner graph_model layers onnx tflite converter
               model_loader capi)
  add_subdirectory(src/${folder})
endforeach()

# What programs link: every folder, and the public headers alone.
add_library(weft INTERFACE)
add_library(weft::weft ALIAS weft)
get_property(weft_libraries GLOBAL PROPERTY WEFT_LIBRARIES)
list(REMOVE_ITEM weft_libraries weft_capi)
target_link_libraries(weft INTERFACE ${weft_libraries})

# Another project that builds weft wants only the library.
if(PROJECT_IS_TOP_LEVEL OR WEFT_BUILD_TESTS)
  add_subdirectory(cli)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(js)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT WEFT_PLATFORM)
  include(cmake/install.cmake)
endif()

if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
