weft_test(converter DEPENDS weft_converter)
target_sources(converter_test PRIVATE ../graph_model/graph_text.cpp)
