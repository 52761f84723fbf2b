# The WebAssembly modules: the engine and the C interface, less all that needs files, sockets or system libraries.
# One serves TF.js and the other `weft/onnx`, so that a page loads only what it uses.
# js/src/wasm is their runtime, so Emscripten's JavaScript is not used.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_MINSIZEREL -DNDEBUG)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
set(src ${PROJECT_SOURCE_DIR}/src)

# These libraries are headers alone. The rest of the system's include folder is for another processor.
set(borrowed ${CMAKE_CURRENT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${borrowed})
foreach(header fmt/core.h hwy/highway.h rapidjson/reader.h protozero/pbf_reader.hpp)
  get_filename_component(library ${header} DIRECTORY)
  find_path(WEFT_PATH_OF_${library} ${header} PATHS /usr/include /usr/local/include /opt/homebrew/include
            NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${WEFT_PATH_OF_${library}}/${library} ${borrowed}/${library} SYMBOLIC)
endforeach()
include_directories(${src} ${src}/capi/include ${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${borrowed} include)
add_compile_options(-pthread -fwasm-exceptions -msimd128 -mnontrapping-fptoint)
add_compile_definitions(FMT_STATIC_THOUSANDS_SEPARATOR=',')
# Sizes are 64 bits wide, and the limits keep them within this size_t.
add_compile_options(-Wno-c++11-narrowing)

# weft_part(FOLDER OPTIMIZATION [ONLY pattern] [WITHOUT pattern] [FOR module]) builds the sources of a folder that
# match, for both modules unless it names one.
function(weft_part folder optimization)
  cmake_parse_arguments(arg "" "ONLY;WITHOUT;FOR" "" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${src}/${folder} ${src}/${folder}/*.cpp)
  list(FILTER sources INCLUDE REGEX "${arg_ONLY}")
  if(arg_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "${arg_WITHOUT}")
  endif()
  list(TRANSFORM sources PREPEND ${src}/${folder}/)
  string(MAKE_C_IDENTIFIER weft_${folder}${arg_FOR} name)
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PRIVATE ${optimization})
  if(arg_FOR)
    target_link_libraries(${arg_FOR} PRIVATE ${name})
  else()
    target_link_libraries(weft_shared INTERFACE ${name})
  endif()
endfunction()

add_library(weft_shared INTERFACE)
foreach(module tfjs onnx)
  add_executable(${module}_module entries.cpp from_chars.cpp host_device.cpp host_services.cpp ${module}_rows.cpp)
  target_compile_options(${module}_module PRIVATE -Oz)
  target_link_libraries(${module}_module PRIVATE weft_shared)
endforeach()
set_source_files_properties(${src}/core/format_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
weft_part(core -Os WITHOUT "^machine")
weft_part(plan -Oz)
weft_part(backend/reference -Os)
weft_part(backend/cpu -O2 WITHOUT "_simd")
weft_part(backend/webgpu -Oz)
weft_part(engine -Os)
weft_part(ops -Oz WITHOUT "^regex_replacer")
weft_part(autodiff -Oz)
weft_part(io -Oz ONLY "^(json|manifest|packed_model|protobuf|shard_source|shard_stream|tensor_file|url|weights)")
weft_part(train -Oz WITHOUT "^(callbacks|logs|progress_bar)")
weft_part(runner -Oz)
weft_part(graph_model -Oz)
weft_part(layers -Oz WITHOUT "^keras_file/(child|hdf5|keras|zip)|^training/(batches|checkpoint|fit|model_training|progress|steps)")
weft_part(capi -Oz WITHOUT "file_services|onnx_services" FOR tfjs_module)
weft_part(io -Oz ONLY "^file" FOR onnx_module)
weft_part(onnx -Oz FOR onnx_module)
weft_part(capi -Oz ONLY "^([a-z_]+|services/(engine|onnx)_services)[.]" FOR onnx_module)

file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS ${src}/backend/cpu/*_simd.cpp)
foreach(target Baseline Relaxed)
  add_library(weft_simd_${target} OBJECT ${simd_sources})
  set_target_properties(weft_simd_${target} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(weft_simd_${target} PRIVATE -O2)
  target_compile_definitions(weft_simd_${target} PRIVATE HWY_COMPILE_ONLY_STATIC WEFT_SIMD_TARGET=${target})
  target_sources(weft_shared INTERFACE $<TARGET_OBJECTS:weft_simd_${target}>)
endforeach()
target_compile_options(weft_simd_Relaxed PRIVATE -mrelaxed-simd)
target_compile_definitions(weft_backend_cpu PRIVATE WEFT_BUILDS_BASELINE WEFT_BUILDS_RELAXED)

set(exports malloc free weft_create weft_error weft_table weft_call weft_write weft_read weft_release weft_flush
            weft_call_later weft_drain)
list(TRANSFORM exports PREPEND _)
list(JOIN exports , exports)
# -O1 leaves Binaryen to scripts/build-wasm.ts, which also checks the undefined symbols. Names stay for profiles.
target_link_options(
  weft_shared INTERFACE -O1 -pthread -fwasm-exceptions -msimd128 --no-entry -sEXPORTED_FUNCTIONS=${exports} -sWASM_BIGINT
  -sASSERTIONS=0 -sSUPPORT_LONGJMP=0 -sFILESYSTEM=0 -sAUTO_NATIVE_LIBRARIES=0 -sAUTO_JS_LIBRARIES=0
  -sERROR_ON_UNDEFINED_SYMBOLS=0 -sWARN_ON_UNDEFINED_SYMBOLS=0 -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=16MB
  -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB -Wl,--stack-first
  --profiling-funcs -Wno-pthreads-mem-growth)
