weft_library(plan DEPENDS weft_core)
