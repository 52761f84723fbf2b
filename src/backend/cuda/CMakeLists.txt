weft_library(backend_cuda DEPENDS weft_plan)
