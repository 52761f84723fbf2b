weft_library(backend_gpu DEPENDS weft_plan)
