find_path(WEFT_CLI11_INCLUDE_DIR CLI/App.hpp REQUIRED)

# CLI11 is slow to compile and runs once, so the files that include it are always one unity batch of their own.
# Not -O0: the linker may give every file this batch's copies of templates.
file(GLOB parser_sources CONFIGURE_DEPENDS parser/*.cpp)
add_library(weft_cli_parser OBJECT ${parser_sources})
set_target_properties(weft_cli_parser PROPERTIES UNITY_BUILD ON)
target_include_directories(weft_cli_parser SYSTEM PRIVATE ${WEFT_CLI11_INCLUDE_DIR})
target_compile_options(weft_cli_parser PRIVATE $<$<CONFIG:Release>:-O1>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${parser_sources})
add_executable(weft_cli ${sources} $<TARGET_OBJECTS:weft_cli_parser>)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(target weft_cli weft_cli_parser)
  # Of src, the command includes only what deals with the system, text and files: see scripts/check-layering.sh.
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${WEFT_FMT_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE weft)
endforeach()
weft_static_codecs(weft_cli)
if(WIN32)
  add_custom_command(OUTPUT manifest.res COMMAND ${CMAKE_RC_COMPILER} /fo manifest.res -- ${CMAKE_CURRENT_SOURCE_DIR}/windows/weft.rc
                     DEPENDS windows/weft.rc windows/weft.manifest)
  target_sources(weft_cli PRIVATE manifest.res)
  target_link_options(weft_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/manifest.res)
  set_source_files_properties(manifest.res PROPERTIES HEADER_FILE_ONLY ON)
endif()
