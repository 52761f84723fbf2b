# The toolchain of release builds. WEFT_PLATFORM names the target as npm does, and WEFT_ZIG is the path of zig.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WEFT_PLATFORM WEFT_ZIG)

# The system, its processor, and zig's name for both. The versions are the oldest that Node 20 supports.
set(zig_linux-x64 Linux x86_64 x86_64-linux-gnu.2.28)
set(zig_linux-arm64 Linux aarch64 aarch64-linux-gnu.2.28)
set(zig_linux-x64-musl Linux x86_64 x86_64-linux-musl)
set(zig_win32-x64 Windows AMD64 x86_64-windows-gnu)
set(zig_darwin-arm64 Darwin arm64 aarch64-macos.11.0)
set(zig_darwin-x64 Darwin x86_64 x86_64-macos.10.15)
if(NOT DEFINED zig_${WEFT_PLATFORM})
  message(FATAL_ERROR "Unknown platform '${WEFT_PLATFORM}'")
endif()
list(GET zig_${WEFT_PLATFORM} 0 CMAKE_SYSTEM_NAME)
list(GET zig_${WEFT_PLATFORM} 1 CMAKE_SYSTEM_PROCESSOR)
list(GET zig_${WEFT_PLATFORM} 2 zig_target)

# CMake wants each tool to be one program.
get_filename_component(zig_tools ${WEFT_ZIG}/../../tools/${WEFT_PLATFORM} ABSOLUTE)
function(zig_tool variable name)
  list(JOIN ARGN " " arguments)
  file(CONFIGURE OUTPUT ${zig_tools}/${name} CONTENT "#!/bin/sh\nexec '${WEFT_ZIG}' ${name} ${arguments} \"$@\"\n" @ONLY)
  file(CHMOD ${zig_tools}/${name} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(${variable} ${zig_tools}/${name} CACHE FILEPATH "")
endfunction()
# Unless told otherwise, zig adds debug information and a sanitizer, and builds its C++ library anew for each such mode.
set(zig_flags -target ${zig_target} -O2 -s -g0 -fPIC)
zig_tool(CMAKE_C_COMPILER cc ${zig_flags})
zig_tool(CMAKE_CXX_COMPILER c++ ${zig_flags})
zig_tool(CMAKE_AR ar)
zig_tool(CMAKE_RANLIB ranlib)
zig_tool(CMAKE_RC_COMPILER rc)
# There is no macOS SDK, and these tools are never needed.
set(CMAKE_OSX_SYSROOT "" CACHE PATH "")
set(CMAKE_INSTALL_NAME_TOOL /bin/false CACHE FILEPATH "")

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
