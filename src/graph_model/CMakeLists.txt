find_path(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

weft_library(graph_model DEPENDS weft_runner)
target_include_directories(weft_graph_model SYSTEM PRIVATE ${WEFT_PROTOZERO_INCLUDE_DIR})
