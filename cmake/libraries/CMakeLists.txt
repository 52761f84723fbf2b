# Builds static copies of the libraries that weft uses, for a system that has none: see scripts/build-libraries.sh.
# SOURCES is the folder that scripts/fetch-sources.sh prints.
cmake_minimum_required(VERSION 3.22)
project(weft_libraries C CXX)
include(ExternalProject)

set(flags -w -fPIC -ffunction-sections -fdata-sections)
if(EMSCRIPTEN)
  list(APPEND flags -pthread -fwasm-exceptions -sSUPPORT_LONGJMP=wasm)
elseif(NOT WIN32)
  list(APPEND flags -fvisibility=hidden)
endif()
if(APPLE)
  # libpng and zlib take TARGET_OS_MAC for classic Mac OS.
  list(APPEND flags -fno-define-target-os-macros)
endif()
add_compile_options(${flags})
set(headers ${CMAKE_INSTALL_PREFIX}/include)
set(archives ${CMAKE_INSTALL_PREFIX}/lib)
include_directories(${headers})

foreach(folder cli11/include/CLI fast-float/include/fast_float fmtlib/include/fmt fp16/include/ highway/hwy
               protozero/include/protozero rapidjson/include/rapidjson)
  file(COPY ${SOURCES}/${folder} DESTINATION ${headers})
endforeach()
file(COPY ${SOURCES}/libcrcutil/code/ DESTINATION ${headers}/crcutil FILES_MATCHING PATTERN *.h)

# plain_library(NAME FOLDER PATTERN...) is for those that need no configuring.
function(plain_library name folder)
  list(TRANSFORM ARGN PREPEND ${SOURCES}/${folder}/)
  file(GLOB sources ${ARGN})
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${archives})
endfunction()

# cmake_library(NAME FOLDER OPTIMIZATION [FLAGS flag...] [DEPENDS target...] [OPTIONS option...])
function(cmake_library name folder optimization)
  cmake_parse_arguments(arg "" "" "FLAGS;DEPENDS;OPTIONS" ${ARGN})
  string(JOIN " " all_flags ${flags} ${optimization} -DNDEBUG ${arg_FLAGS})
  ExternalProject_Add(
    ${name} SOURCE_DIR ${SOURCES}/${folder} DEPENDS ${arg_DEPENDS}
    CMAKE_ARGS -Wno-dev --no-warn-unused-cli -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE} -DWEFT_ZIG=${WEFT_ZIG}
               -DWEFT_PLATFORM=${WEFT_PLATFORM} -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=${all_flags}
               -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX} -DCMAKE_INSTALL_LIBDIR:PATH=lib
               -DCMAKE_FIND_ROOT_PATH=${CMAKE_INSTALL_PREFIX} -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF ${arg_OPTIONS}
    LOG_CONFIGURE ON LOG_BUILD ON LOG_INSTALL ON LOG_OUTPUT_ON_FAILURE ON)
endfunction()

file(COPY ${SOURCES}/zlib/zlib.h ${SOURCES}/zlib/zconf.h ${SOURCES}/giflib/gif_lib.h ${SOURCES}/farmhash/src/farmhash.h
          ${SOURCES}/libpng1.6/png.h ${SOURCES}/libpng1.6/pngconf.h ${SOURCES}/libaec/include/szlib.h
          ${SOURCES}/libcsv/csv.h ${SOURCES}/utf8proc/utf8proc.h
     DESTINATION ${headers})
file(COPY ${SOURCES}/zlib/contrib/minizip/unzip.h ${SOURCES}/zlib/contrib/minizip/ioapi.h DESTINATION ${headers}/minizip)
configure_file(${SOURCES}/libpng1.6/scripts/pnglibconf.h.prebuilt ${headers}/pnglibconf.h COPYONLY)
configure_file(${SOURCES}/pcre2/src/pcre2.h.generic ${headers}/pcre2.h COPYONLY)
configure_file(${SOURCES}/libaec/include/libaec.h.in ${headers}/libaec.h)

plain_library(z zlib adler32.c compress.c crc32.c deflate.c gz*.c inf*.c trees.c uncompr.c zutil.c)
target_compile_definitions(z PRIVATE HAVE_UNISTD_H)
plain_library(minizip zlib/contrib/minizip ioapi.c unzip.c)
target_compile_definitions(minizip PRIVATE USE_FILE32API)
plain_library(gif giflib dgif_lib.c gif_err.c gifalloc.c openbsd-reallocarray.c)
plain_library(farmhash farmhash/src farmhash.cc)
plain_library(csv libcsv libcsv.c)
plain_library(utf8proc utf8proc utf8proc.c)
target_compile_definitions(utf8proc PRIVATE UTF8PROC_STATIC)

# Clang 20 refuses the way in which {fmt} 10 checks its own format strings under C++20.
plain_library(fmt fmtlib/src format.cc)
set_target_properties(fmt PROPERTIES CXX_STANDARD 17)
if(EMSCRIPTEN)
  # Keeps <locale> out of a page's download.
  target_compile_definitions(fmt PRIVATE FMT_STATIC_THOUSANDS_SEPARATOR=',')
  target_compile_options(fmt PRIVATE -Os)
endif()

plain_library(png libpng1.6 png.c png[e-s]*.c pngtrans.c pngw*.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  file(GLOB vector_filters ${SOURCES}/libpng1.6/arm/*.c)
elseif(NOT EMSCRIPTEN)
  file(GLOB vector_filters ${SOURCES}/libpng1.6/intel/*.c)
  target_compile_definitions(png PRIVATE PNG_INTEL_SSE)
endif()
target_sources(png PRIVATE ${vector_filters})

plain_library(aec libaec/src decode.c encode*.c vector.c)
plain_library(sz libaec/src sz_compat.c)
file(CONFIGURE OUTPUT aec/config.h CONTENT "#define HAVE_DECL___BUILTIN_CLZLL 1\n")
file(CONFIGURE OUTPUT ${archives}/cmake/szip/szip-config.cmake CONTENT [[
set(SZIP_INCLUDE_DIR ${headers})
set(SZIP_LIBRARIES szip)
add_library(szip STATIC IMPORTED GLOBAL)
set_target_properties(szip PROPERTIES IMPORTED_LOCATION ${archives}/libsz.a OUTPUT_NAME sz)
]])
target_include_directories(aec PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/aec)
target_include_directories(sz PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/aec)

set(pcre2_parts auto_possess chkdint compile compile_class config context error extuni find_bracket match match_data
                newline ord2utf pattern_info script_run string_utils study substitute substring tables ucd valid_utf xclass)
list(TRANSFORM pcre2_parts REPLACE ".+" "pcre2_\\0.c")
plain_library(pcre2-8 pcre2/src ${pcre2_parts})
configure_file(${SOURCES}/pcre2/src/config.h.generic pcre2/config.h COPYONLY)
configure_file(${SOURCES}/pcre2/src/pcre2_chartables.c.dist pcre2/chartables.c COPYONLY)
target_sources(pcre2-8 PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pcre2/chartables.c)
target_include_directories(pcre2-8 PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pcre2 ${SOURCES}/pcre2/src)
target_compile_definitions(pcre2-8 PRIVATE HAVE_CONFIG_H HAVE_MEMMOVE PCRE2_CODE_UNIT_WIDTH=8 PCRE2_STATIC SUPPORT_UNICODE)

if(EMSCRIPTEN)
  set(jpeg_options -DWITH_SIMD=OFF)
  # WebAssembly has no floating-point exceptions.
  set(hdf5_flags -DFE_INVALID=0)
else()
  set(jpeg_options -DREQUIRE_SIMD=ON)
endif()
if(WIN32)
  # It finds `vasprintf`, which MinGW declares only so.
  set(hdf5_flags -D_GNU_SOURCE)
endif()
cmake_library(jpeg libjpeg-turbo -O2
              OPTIONS -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON ${jpeg_options})

# Its own code is not where the time of a load goes. Without _Float16, halves take its general conversion.
cmake_library(hdf5 hdf5 -Os FLAGS ${hdf5_flags} DEPENDS z aec sz
              OPTIONS -DHDF5_BUILD_TOOLS=OFF -DHDF5_BUILD_UTILS=OFF -DHDF5_BUILD_EXAMPLES=OFF -DHDF5_NO_PACKAGES=ON
                      -DHDF5_DISABLE_COMPILER_WARNINGS=ON -DHDF5_ENABLE_NONSTANDARD_FEATURES=OFF
                      -DHDF5_ENABLE_EMBEDDED_LIBINFO=OFF -DHDF5_WANT_DCONV_EXCEPTION=OFF -DHDF5_USE_ZLIB_STATIC=ON
                      -DZLIB_INCLUDE_DIR=${headers} -DZLIB_LIBRARY=${archives}/libz.a -DHDF5_ENABLE_SZIP_ENCODING=OFF)

# Under WebAssembly, Node does the HTTP. macOS has a libcurl of its own.
if(APPLE)
  file(COPY ${SOURCES}/curl/include/curl DESTINATION ${headers})
elseif(NOT EMSCRIPTEN)
  if(WIN32)
    set(tls_options -DCURL_USE_SCHANNEL=ON)
  else()
    cmake_library(mbedtls mbedtls -O2 OPTIONS -DENABLE_PROGRAMS=OFF -DENABLE_TESTING=OFF -DMBEDTLS_FATAL_WARNINGS=OFF)
    set(tls mbedtls)
    set(tls_options -DCURL_USE_MBEDTLS=ON -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none)
  endif()
  cmake_library(curl curl -Os DEPENDS z ${tls}
                OPTIONS ${tls_options} -DHTTP_ONLY=ON -DBUILD_CURL_EXE=OFF -DBUILD_EXAMPLES=OFF -DBUILD_LIBCURL_DOCS=OFF
                        -DBUILD_MISC_DOCS=OFF -DENABLE_CURL_MANUAL=OFF -DPICKY_COMPILER=OFF -DCURL_USE_PKGCONFIG=OFF
                        -DCURL_USE_LIBPSL=OFF -DCURL_USE_LIBSSH2=OFF -DUSE_NGHTTP2=OFF -DUSE_LIBIDN2=OFF -DCURL_BROTLI=OFF
                        -DCURL_ZSTD=OFF -DCURL_ZLIB=ON -DZLIB_INCLUDE_DIR=${headers} -DZLIB_LIBRARY=${archives}/libz.a)
endif()
