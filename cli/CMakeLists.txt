find_path(WEFT_CLI11_INCLUDE_DIR CLI/App.hpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft_cli ${sources})
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Of src, the command includes only what deals with the system, text and files: see scripts/check-layering.sh.
target_include_directories(weft_cli PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_include_directories(weft_cli SYSTEM PRIVATE ${WEFT_CLI11_INCLUDE_DIR} ${WEFT_FMT_INCLUDE_DIR})
target_compile_definitions(weft_cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_cli PRIVATE weft)
weft_static_codecs(weft_cli)
if(WIN32)
  add_custom_command(OUTPUT manifest.res COMMAND ${CMAKE_RC_COMPILER} /fo manifest.res -- ${CMAKE_CURRENT_SOURCE_DIR}/windows/weft.rc
                     DEPENDS windows/weft.rc windows/weft.manifest)
  target_sources(weft_cli PRIVATE manifest.res)
  target_link_options(weft_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/manifest.res)
  set_source_files_properties(manifest.res PROPERTIES HEADER_FILE_ONLY ON)
endif()

# CLI11 is slow to compile and runs once. Not -O0: the linker may give every file this one's copies of templates.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>
                                                        SKIP_UNITY_BUILD_INCLUSION ON)
