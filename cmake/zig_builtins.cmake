# zig keeps the compiler's helper functions in one object with its own `memset`, `exp` and the like. Those would then
# replace the system's, which are many times as fast. So this builds the helpers without them.
get_filename_component(zig_library ${WEFT_ZIG}/../../lib/zig ABSOLUTE)
set(builtins ${PROJECT_BINARY_DIR}/builtins)
if(${CMAKE_CURRENT_LIST_FILE} IS_NEWER_THAN ${builtins}/libbuiltins.a)
  file(COPY ${zig_library}/compiler_rt DESTINATION ${builtins})
  file(READ ${zig_library}/compiler_rt.zig imports)
  set(in_libc "ceil|cos|exp2?|floor|fma|fmod|log|log10|log2|round|sin|sincos|sqrt|tan|trunc|mem[a-z]+|bcmp|ssp")
  string(REGEX REPLACE "_ = @import\\(\"compiler_rt/(${in_libc})\\.zig\"\\);" "" imports "${imports}")
  file(WRITE ${builtins}/builtins.zig "${imports}")
  execute_process(
    COMMAND ${WEFT_ZIG} build-lib builtins.zig -femit-bin=libbuiltins.a -target ${zig_target} -OReleaseFast -fPIC -fstrip
            -fno-builtin -fno-compiler-rt -ffunction-sections -fdata-sections -lc
    WORKING_DIRECTORY ${builtins} COMMAND_ERROR_IS_FATAL ANY)
endif()
link_libraries(${builtins}/libbuiltins.a)
add_link_options(-rtlib=none)
