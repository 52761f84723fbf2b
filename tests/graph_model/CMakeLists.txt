weft_test(graph_model DEPENDS weft_graph_model)
# For the command's list of TF.js's ops.
target_include_directories(graph_model_test PRIVATE ${PROJECT_SOURCE_DIR})
