weft_test(distributed DEPENDS weft_layers)
find_program(WEFT_MPIRUN mpirun)
if(WEFT_MPIRUN AND WEFT_MPI AND WEFT_MPI_INCLUDE_DIR)
  target_compile_definitions(distributed_test PRIVATE WEFT_MPIRUN="${WEFT_MPIRUN}"
                                                      WEFT_COMMAND="$<TARGET_FILE:weft_cli>")
  add_dependencies(distributed_test weft_cli)
endif()
