weft_library(ops DEPENDS weft_engine)
