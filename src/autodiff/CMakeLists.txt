weft_library(autodiff DEPENDS weft_ops)
