if(NOT ISKRA_BUILD_EXAMPLES)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
iskra_add_program(slurm_tests ${sources})
target_link_libraries(slurm_tests PRIVATE doctest_main deploy_scenarios)
target_compile_options(slurm_tests PRIVATE -O0)

# Each part has a Slurm of its own, so that their waits for it can overlap.
function(add_slurm_part name files)
  add_test(NAME slurm.${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/support/in-namespaces $<TARGET_FILE:slurm_tests> ${files})
  set_tests_properties(slurm.${name} PROPERTIES LABELS "servers;slurm" TIMEOUT 900)
endfunction()
add_slurm_part(trouble --source-file=*/trouble_test.cpp)
add_slurm_part(examples --source-file=*/example_scenarios.cpp)
add_slurm_part(jobs --source-file=*/job_test.cpp)
add_slurm_part(rest --source-file-exclude=*/trouble_test.cpp,*/example_scenarios.cpp,*/job_test.cpp)
