# The settings that all of weft's targets share.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Hot loops are vectorised by hand, so -O3 only adds size and build time.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Parsing the standard headers costs more than most of our files do, so whole builds compile them in batches.
# File-local names must therefore differ within a library.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Options are aggregates whose fields callers leave out on purpose.
add_compile_options(-Wall -Wextra -Werror=switch -Wno-missing-field-initializers -Wno-sign-compare -fvisibility-inlines-hidden)
# Set by cmake/zig.cmake. Such a build has static libraries of its own, and makes only the command and the addon.
if(WEFT_PLATFORM)
  add_compile_options(-fvisibility=hidden -ffunction-sections -fdata-sections)
  add_compile_definitions(PCRE2_STATIC UTF8PROC_STATIC _USE_MATH_DEFINES)
  include(${CMAKE_CURRENT_LIST_DIR}/zig_builtins.cmake)
else()
  add_compile_options(-fno-semantic-interposition)
endif()
if(WEFT_WERROR)
  add_compile_options(-Werror)
endif()
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(WEFT_SANITIZED)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()

# For the targets that include RapidJSON.
function(weft_uses_rapidjson target)
  if(WEFT_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
    target_compile_options(${target} PRIVATE -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/cmake/sanitizer_ignorelist.txt)
  endif()
endfunction()

find_package(Threads REQUIRED)
find_path(WEFT_FMT_INCLUDE_DIR fmt/core.h REQUIRED)
# Distributions compile {fmt} only as a shared library, which the npm package could not depend on.
if(NOT WEFT_PLATFORM)
  add_compile_definitions(FMT_HEADER_ONLY)
endif()

# weft_uses_headers(TARGET HEADER...) finds these headers of other libraries.
function(weft_uses_headers target)
  foreach(header ${ARGN})
    string(MAKE_C_IDENTIFIER "WEFT_PATH_OF_${header}" folder)
    find_path(${folder} ${header} REQUIRED)
    target_include_directories(${target} SYSTEM PRIVATE ${${folder}})
  endforeach()
endfunction()

# weft_links_static(TARGET NAME...) links these libraries, statically where the system has them so.
function(weft_links_static target)
  foreach(name ${ARGN})
    find_library(WEFT_STATIC_${name} NAMES lib${name}.a ${name} REQUIRED)
    target_link_libraries(${target} PRIVATE ${WEFT_STATIC_${name}})
  endforeach()
endfunction()

# weft_links_codecs(TARGET NAME...) links the system's shared libraries into a program, unless weft_static_codecs was
# called for that program.
function(weft_links_codecs target)
  foreach(name ${ARGN})
    find_library(WEFT_SHARED_${name} ${name} REQUIRED)
    find_library(WEFT_STATIC_${name} NAMES lib${name}.a ${name} REQUIRED)
    target_link_libraries(${target} INTERFACE
                          $<IF:$<BOOL:$<TARGET_PROPERTY:WEFT_STATIC_CODECS>>,${WEFT_STATIC_${name}},${WEFT_SHARED_${name}}>)
  endforeach()
endfunction()

# weft_library(NAME [DEPENDS target...]) builds the sources under the current folder as weft_NAME.
function(weft_library name)
  cmake_parse_arguments(arg "" "" "DEPENDS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(weft_${name} STATIC ${sources})
  target_compile_features(weft_${name} PUBLIC cxx_std_20)
  target_include_directories(weft_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(weft_${name} SYSTEM PRIVATE ${WEFT_FMT_INCLUDE_DIR})
  target_link_libraries(weft_${name} PUBLIC ${arg_DEPENDS})
  # Counting branches in the kernels' loops would slow the fuzzers and tell them nothing about a file.
  if(WEFT_FUZZ AND NOT name MATCHES "^backend_")
    target_compile_options(weft_${name} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
  set_property(GLOBAL APPEND PROPERTY WEFT_LIBRARIES weft_${name})
endfunction()
