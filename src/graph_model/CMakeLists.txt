weft_library(graph_model DEPENDS weft_runner)
weft_uses_headers(weft_graph_model protozero/pbf_reader.hpp utf8proc.h)
