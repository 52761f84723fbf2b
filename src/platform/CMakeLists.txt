weft_library(platform DEPENDS Threads::Threads ${CMAKE_DL_LIBS})

# Each system has a folder. src/wasm chooses its own sources.
get_target_property(sources weft_platform SOURCES)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/platform/(posix|wasm)/")
  target_compile_definitions(weft_platform PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN)
  target_link_libraries(weft_platform PRIVATE api-ms-win-core-synch-l1-2-0)
else()
  list(FILTER sources EXCLUDE REGEX "/platform/(windows|wasm)/")
endif()
set_property(TARGET weft_platform PROPERTY SOURCES ${sources})
