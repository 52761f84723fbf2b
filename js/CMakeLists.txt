# The Node addon, built once `npm install` has fetched the Node-API headers.
set(node_headers ${PROJECT_SOURCE_DIR}/node_modules/node-api-headers)
if(NOT EXISTS ${node_headers}/include/node_api.h)
  return()
endif()

add_library(weft_node SHARED addon/addon.cpp addon/values.cpp)
set_target_properties(weft_node PROPERTIES PREFIX "" OUTPUT_NAME weft SUFFIX .node NO_SONAME ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(weft_node PRIVATE NAPI_VERSION=8)
target_include_directories(weft_node SYSTEM PRIVATE ${node_headers}/include)
target_link_libraries(weft_node PRIVATE weft_capi)
target_sources(weft_node PRIVATE ${PROJECT_SOURCE_DIR}/cmake/without_keras_reader.cpp)
weft_static_codecs(weft_node)

if(WIN32)
  target_sources(weft_node PRIVATE addon/windows_imports.cpp)
  set_source_files_properties(addon/windows_imports.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(weft_node PRIVATE NAPI_EXTERN=)
elseif(APPLE)
  target_link_options(weft_node PRIVATE "SHELL:-undefined dynamic_lookup" -Wl,-dead_strip)
else()
  # Node exports its own zlib, so the addon binds its symbols to itself by exporting none but the entry points.
  target_link_options(weft_node PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/addon/exports.map
                      -Wl,--gc-sections -Wl,--as-needed)
endif()
