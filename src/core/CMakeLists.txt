weft_library(core DEPENDS Threads::Threads)
