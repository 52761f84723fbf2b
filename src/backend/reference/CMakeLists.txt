weft_library(backend_reference DEPENDS weft_core)
# Tests spend most of their time here.
target_compile_options(weft_backend_reference PRIVATE $<$<CONFIG:Debug>:-O1>)
