weft_test(cli DEPENDS weft_layers)
add_dependencies(cli_test weft_cli)
target_compile_definitions(cli_test PRIVATE WEFT_COMMAND="$<TARGET_FILE:weft_cli>")
