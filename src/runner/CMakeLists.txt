weft_library(runner DEPENDS weft_ops weft_io)
