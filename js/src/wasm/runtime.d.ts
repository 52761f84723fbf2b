// The JavaScript that Emscripten writes for a module. scripts/build-wasm.ts says which each bundle gets.
declare module 'emscripten-runtime' {
  const runtime: import('./instantiate').EmscriptenRuntime;
  export = runtime;
}
