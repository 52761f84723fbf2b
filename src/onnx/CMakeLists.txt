find_path(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

weft_library(onnx DEPENDS weft_runner)
target_include_directories(weft_onnx SYSTEM PRIVATE ${WEFT_PROTOZERO_INCLUDE_DIR})
