# The WebAssembly modules, each with Emscripten's runtime:
#
#   node          all that the addon has
#   tfjs, onnx    what a page needs for TF.js or for `weft/onnx`: no files, codecs or HTTP
#   tfjs_core     tfjs without Keras's layers. It is never run: scripts/build-wasm.ts splits off the functions it lacks.
#   keras_reader  src/keras_reader, which is loaded for each Keras file
#
# node, tfjs and onnx are linked twice. Relaxed SIMD makes products much quicker, but an engine without it refuses the module.
# WEFT_LIBRARIES is the folder that `scripts/build-libraries.sh wasm` prints.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_MINSIZEREL -DNDEBUG)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
set(src ${PROJECT_SOURCE_DIR}/src)

include_directories(${src} ${src}/capi/include ${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${WEFT_LIBRARIES}/include)
link_directories(${WEFT_LIBRARIES}/lib)
set(features -pthread -fwasm-exceptions -sSUPPORT_LONGJMP=wasm -msimd128 -mnontrapping-fptoint)
add_compile_options(${features})
add_compile_definitions(FMT_STATIC_THOUSANDS_SEPARATOR=',' PCRE2_STATIC UTF8PROC_STATIC WEFT_KERAS_FILES)
# Sizes are 64 bits wide, and the limits keep them within this size_t.
add_compile_options(-Wno-c++11-narrowing)

# The runtime finds the host through this, on every thread. `Worker` is the host's too, so that it can give the script.
file(CONFIGURE OUTPUT host.js CONTENT [[
var Worker = Module['Worker'];
var host;
var weftHost = () => (host ??= (Module['createHost'] ?? globalThis.createWeftHost)(wasmMemory));
// A split module imports a placeholder for each function that it has lost.
var importsOfTheRuntime = getWasmImports;
var placeholder = () => { throw new Error("internal error: weft has not loaded Keras's layers"); };
getWasmImports = () => ({ ...importsOfTheRuntime(), placeholder: new Proxy({}, { get: () => placeholder }) });
]])
# -O1 leaves Binaryen to scripts/build-wasm.ts. Names stay for profiles.
add_link_options(
  ${features} -O1 --no-entry --profiling-funcs --pre-js=${CMAKE_CURRENT_BINARY_DIR}/host.js -Wno-pthreads-mem-growth
  -sMODULARIZE -sEXPORTED_RUNTIME_METHODS=ENV -sWASM_BIGINT -sASSERTIONS=0 -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0
  -sNODEJS_CATCH_EXIT=0 -sNODEJS_CATCH_REJECTION=0 -sAUTO_NATIVE_LIBRARIES=0 -sPOLYFILL=0
  -sALLOW_MEMORY_GROWTH -sINITIAL_MEMORY=16MB -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB -Wl,--stack-first)

# weft_part(NAME FOLDER OPTIMIZATION [ONLY pattern] [WITHOUT pattern]) builds the sources of a folder that match.
function(weft_part name folder optimization)
  cmake_parse_arguments(arg "" "ONLY;WITHOUT" "" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${src}/${folder} ${src}/${folder}/*.cpp)
  list(FILTER sources INCLUDE REGEX "${arg_ONLY}")
  if(arg_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "${arg_WITHOUT}")
  endif()
  list(TRANSFORM sources PREPEND ${src}/${folder}/)
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PRIVATE ${optimization})
endfunction()

set_source_files_properties(${src}/io/checksum.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(io_in_memory "^(checksum|containment|file|http|json|manifest|packed_model|protobuf|shard_source|shard_stream|tensor_file|text_encoding|url|weights)")
weft_part(platform platform -Oz ONLY "^(paths|processor|posix/threads|wasm/host)")
weft_part(platform_files platform -Oz ONLY "^wasm/files")
weft_part(platform_child platform -Oz ONLY "^wasm/child")
weft_part(core core -Os)
weft_part(reader keras_reader -Oz)
weft_part(plan plan -Oz)
weft_part(reference backend/reference -Os)
weft_part(cpu backend/cpu -O2 WITHOUT "_simd")
weft_part(gpu backend/gpu -Oz)
weft_part(webgpu backend/webgpu -Oz)
weft_part(webgl backend/webgl -Oz)
weft_part(engine engine -Os)
weft_part(ops ops -Oz WITHOUT "^regex_replacer")
weft_part(ops_regex ops -Oz ONLY "^regex_replacer")
weft_part(autodiff autodiff -Oz)
weft_part(io io -Oz ONLY "${io_in_memory}")
weft_part(io_rest io -Os WITHOUT "${io_in_memory}|^curl")
weft_part(train train -Oz WITHOUT "^(callbacks|logs|progress_bar)")
weft_part(runner runner -Oz)
weft_part(graph_model graph_model -Oz)
weft_part(layers layers -Oz WITHOUT "^training/(batches|checkpoint|fit|model_training|progress|trainer)")
weft_part(onnx onnx -Oz)
weft_part(tflite tflite -Oz)
set(capi_shared "^([a-z_]+|services/engine_services)[.]")
weft_part(capi capi -Oz ONLY "${capi_shared}")
weft_part(capi_tfjs capi -Oz WITHOUT "${capi_shared}|(file|layers|onnx|training)_services")
weft_part(capi_keras capi -Oz ONLY "(layers|training)_services")
weft_part(capi_onnx capi -Oz ONLY "onnx_services")
weft_part(capi_files capi -Oz ONLY "file_services")
target_compile_definitions(cpu PRIVATE WEFT_BUILDS_BASELINE)

add_library(entries OBJECT gpu_buffers.cpp gpu_waits.cpp host_device.cpp webgpu_device.cpp single_process.cpp)
add_library(node_entries OBJECT node/background.cpp node/http_transport.cpp ${PROJECT_SOURCE_DIR}/cmake/without_keras_reader.cpp)
add_library(page_entries OBJECT page/refusals.cpp page/regex_replacer.cpp)
add_library(tfjs_rows OBJECT page/tfjs_rows.cpp page/webgl_device.cpp)
add_library(onnx_rows OBJECT page/onnx_rows.cpp)
set_target_properties(entries node_entries page_entries tfjs_rows onnx_rows PROPERTIES COMPILE_FLAGS -Oz)

set(shared entries capi runner io train autodiff ops engine webgpu gpu cpu reference plan core platform farmhash
           fmt utf8proc)
set(node_parts node_entries capi_keras capi_tfjs capi_onnx capi_files layers graph_model onnx tflite io_rest ops_regex
               platform_files platform_child jpeg png gif z pcre2-8)
set(core_parts page_entries tfjs_rows webgl capi_tfjs graph_model)
set(tfjs_parts capi_keras layers ${core_parts})
set(onnx_parts page_entries onnx_rows capi_onnx onnx tflite)

set(exports malloc free weft_create weft_error weft_table weft_call weft_write weft_read weft_release weft_flush
            weft_call_later weft_drain)
list(TRANSFORM exports PREPEND _)
list(JOIN exports , exports)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS ${src}/backend/cpu/*_simd.cpp)
foreach(simd baseline relaxed)
  add_library(simd_${simd} STATIC ${simd_sources})
  set_target_properties(simd_${simd} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(simd_${simd} PRIVATE -O2 $<$<STREQUAL:${simd},relaxed>:-mrelaxed-simd>)
  target_compile_definitions(simd_${simd} PRIVATE HWY_COMPILE_ONLY_STATIC WEFT_SIMD_TARGET=Baseline)
  foreach(module node tfjs onnx)
    add_executable(${module}_${simd})
    target_link_libraries(${module}_${simd} PRIVATE ${${module}_parts} ${shared} simd_${simd})
    target_link_options(${module}_${simd} PRIVATE -sEXPORTED_FUNCTIONS=${exports}
                        -sENVIRONMENT=$<IF:$<STREQUAL:${module},node>,node,web$<COMMA>worker>)
  endforeach()
endforeach()

add_executable(tfjs_core page/without_keras.cpp)
target_link_libraries(tfjs_core PRIVATE ${core_parts} ${shared} simd_baseline)
target_link_options(tfjs_core PRIVATE -sEXPORTED_FUNCTIONS=${exports})

add_executable(keras_reader keras_reader.cpp)
target_link_libraries(keras_reader PRIVATE reader core platform platform_child hdf5_hl hdf5 sz aec minizip z fmt utf8proc)
target_link_options(keras_reader PRIVATE -sENVIRONMENT=worker,node)
