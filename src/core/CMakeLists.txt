weft_library(core DEPENDS Threads::Threads)
set_source_files_properties(format_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
