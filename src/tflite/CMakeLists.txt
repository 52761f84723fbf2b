weft_library(tflite DEPENDS weft_runner weft_autodiff)
