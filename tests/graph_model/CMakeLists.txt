weft_test(graph_model DEPENDS weft_graph_model)
