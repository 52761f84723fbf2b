weft_library(io DEPENDS weft_engine)
weft_uses_rapidjson(weft_io)

foreach(header rapidjson/reader.h protozero/pbf_writer.hpp curl/curl.h jpeglib.h png.h gif_lib.h)
  string(MAKE_C_IDENTIFIER "WEFT_PATH_OF_${header}" folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(weft_io SYSTEM PRIVATE ${${folder}})
endforeach()

# A program links the system's shared codecs, unless weft_static_codecs was called for it.
foreach(name jpeg png gif z)
  find_library(WEFT_SHARED_${name} ${name} REQUIRED)
  find_library(WEFT_STATIC_${name} NAMES lib${name}.a ${name} REQUIRED)
  target_link_libraries(weft_io INTERFACE
                        $<IF:$<BOOL:$<TARGET_PROPERTY:WEFT_STATIC_CODECS>>,${WEFT_STATIC_${name}},${WEFT_SHARED_${name}}>)
endforeach()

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
