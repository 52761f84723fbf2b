weft_library(io DEPENDS weft_engine)
weft_uses_rapidjson(weft_io)
weft_uses_headers(weft_io crcutil/generic_crc.h curl/curl.h gif_lib.h jpeglib.h png.h protozero/pbf_writer.hpp
                  rapidjson/reader.h)
weft_links_codecs(weft_io jpeg png gif z)

# crcutil's headers define macros with common names, and read unaligned words on purpose.
set_source_files_properties(checksum.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=alignment SKIP_UNITY_BUILD_INCLUSION ON)

# Other builds load the system's libcurl on first use.
if(WEFT_PLATFORM AND NOT APPLE)
  target_compile_definitions(weft_io PRIVATE CURL_STATICLIB)
  target_link_directories(weft_io INTERFACE ${CMAKE_FIND_ROOT_PATH}/lib)
  target_link_libraries(weft_io PRIVATE curl z
                        "$<IF:$<BOOL:${WIN32}>,ws2_32;iphlpapi;bcrypt;crypt32;secur32,mbedtls;mbedx509;mbedcrypto>")
endif()

# weft_static_codecs(TARGET) puts the codecs into TARGET, so that it starts sooner and its users need not install them.
function(weft_static_codecs target)
  set_target_properties(${target} PROPERTIES WEFT_STATIC_CODECS ON)
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL EXECUTABLE AND NOT WEFT_PLATFORM)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/local_streams.cpp)
    target_link_options(${target} PRIVATE -Wl,--wrap=stdin,--wrap=stdout,--wrap=stderr -Wl,--exclude-libs,ALL)
  endif()
endfunction()
