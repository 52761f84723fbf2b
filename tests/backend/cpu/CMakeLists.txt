weft_test(backend_cpu DEPENDS weft_layers)
if(WEFT_SANITIZE)
  target_compile_definitions(backend_cpu_test PRIVATE WEFT_SANITIZED)
endif()

# The run above takes this machine's best instruction set. These take the others.
get_property(targets GLOBAL PROPERTY WEFT_RUNNABLE_SIMD_TARGETS)
list(POP_BACK targets)
foreach(target ${targets})
  string(TOLOWER ${target} name)
  add_test(NAME backend_cpu_${name} COMMAND backend_cpu_test --gtest_brief=1)
  set_tests_properties(backend_cpu_${name} PROPERTIES ENVIRONMENT WEFT_SIMD=${name})
endforeach()
