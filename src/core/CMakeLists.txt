weft_library(core DEPENDS weft_platform)
weft_uses_headers(weft_core fast_float/fast_float.h fp16.h utf8proc.h)
weft_links_static(weft_core utf8proc)
if(WEFT_PLATFORM)
  weft_links_static(weft_core fmt)
endif()

# GCC vectorises FP16's conversion, to three times the speed, only with these.
set_source_files_properties(half.cpp PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math"
                                                SKIP_UNITY_BUILD_INCLUSION ON)
