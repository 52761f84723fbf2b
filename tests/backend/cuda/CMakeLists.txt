get_property(has_cuda GLOBAL PROPERTY WEFT_HAS_CUDA)
if(NOT has_cuda)
  return()
endif()

weft_test(backend_cuda DEPENDS weft_train)
set_property(TEST backend_cuda PROPERTY ENVIRONMENT_MODIFICATION
             LD_LIBRARY_PATH=path_list_append:${WEFT_CUDA_INCLUDE_DIR}/../lib)
if(WEFT_REQUIRE_CUDA)
  target_compile_definitions(backend_cuda_test PRIVATE WEFT_REQUIRE_CUDA)
endif()
