option(ISKRA_FUZZ "Build the libFuzzer program `fuzz`; the preset of that name sets its flags" OFF)

file(GLOB targets CONFIGURE_DEPENDS *_target.cpp)
add_library(fuzz_targets OBJECT ${targets})
target_link_libraries(fuzz_targets PUBLIC iskra_runtime test_support)
target_compile_options(fuzz_targets PRIVATE $<$<NOT:$<BOOL:${ISKRA_FUZZ}>>:-O0>)
iskra_warnings(fuzz_targets)

iskra_add_suite(fuzz fuzz_targets)

# Without libFuzzer it is only compiled, so that it cannot rot.
add_library(fuzz_main OBJECT fuzz_main.cpp)
target_link_libraries(fuzz_main PUBLIC iskra_runtime)
iskra_warnings(fuzz_main)

if(ISKRA_FUZZ)
  iskra_add_program(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_main fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
