weft_test(cli DEPENDS weft_layers weft_model_loader weft_onnx)
target_sources(cli_test PRIVATE ../onnx/model_builder.cpp)
add_dependencies(cli_test weft_cli)
target_compile_definitions(cli_test PRIVATE WEFT_COMMAND="$<TARGET_FILE:weft_cli>")
