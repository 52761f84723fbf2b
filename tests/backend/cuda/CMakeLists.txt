get_property(has_cuda GLOBAL PROPERTY WEFT_HAS_CUDA)
if(has_cuda)
  weft_test(backend_cuda)
endif()
