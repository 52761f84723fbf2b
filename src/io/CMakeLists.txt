weft_library(io DEPENDS weft_engine)

# libcurl is loaded on first use, so only its header is needed here.
foreach(header rapidjson/reader.h protozero/pbf_writer.hpp curl/curl.h jpeglib.h png.h gif_lib.h)
  string(MAKE_C_IDENTIFIER "WEFT_PATH_OF_${header}" folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(weft_io SYSTEM PRIVATE ${${folder}})
endforeach()

# Static where possible: each shared library adds to start-up time, and to what a user must install.
foreach(name jpeg png gif z)
  find_library(WEFT_LIBRARY_${name} NAMES lib${name}.a ${name} REQUIRED)
  target_link_libraries(weft_io PRIVATE ${WEFT_LIBRARY_${name}})
endforeach()
target_link_libraries(weft_io PRIVATE ${CMAKE_DL_LIBS})
