# The Node addon, built once `npm install` has fetched the Node-API headers.
set(node_headers ${PROJECT_SOURCE_DIR}/node_modules/node-api-headers/include)
if(NOT EXISTS ${node_headers}/node_api.h)
  return()
endif()

add_library(weft_node MODULE addon/addon.cpp addon/values.cpp)
set_target_properties(weft_node PROPERTIES PREFIX "" OUTPUT_NAME weft SUFFIX .node
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(weft_node PRIVATE NAPI_VERSION=8)
target_include_directories(weft_node SYSTEM PRIVATE ${node_headers})
target_link_libraries(weft_node PRIVATE weft_capi)
weft_static_codecs(weft_node)
# Node exports its own zlib, so the addon binds its symbols to itself by exporting none but the entry points.
# The engine's threads outlive any one worker, so the library is never unloaded.
target_link_options(weft_node PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/addon/exports.map
                    -Wl,--gc-sections -Wl,--as-needed -Wl,-z,nodelete)
