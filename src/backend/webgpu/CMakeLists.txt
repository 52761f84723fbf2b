weft_library(backend_webgpu DEPENDS weft_plan)
