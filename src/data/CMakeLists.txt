weft_library(data DEPENDS weft_ops weft_io)
