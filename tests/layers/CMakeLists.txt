weft_test(layers DEPENDS weft_layers)

if(WEFT_KERAS_FILES)
  target_include_directories(layers_test SYSTEM PRIVATE ${WEFT_HDF5_INCLUDE_DIR} ${WEFT_MINIZIP_INCLUDE_DIR})
else()
  set_source_files_properties(keras_file_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
