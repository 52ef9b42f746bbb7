add_library(activity_log STATIC activity_log.cpp)
target_link_libraries(activity_log PUBLIC iskra::iskra)
iskra_warnings(activity_log)

iskra_add_program(conformance main.cpp interpreter.cpp program.cpp)
target_link_libraries(conformance PRIVATE activity_log simdjson::simdjson)

set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs.jsonl)
add_test(NAME conformance.local COMMAND iskra-submit --master local[2] $<TARGET_FILE:conformance> ${programs})
add_test(NAME conformance.local-cluster
  COMMAND iskra-submit --master local-cluster[2,1,1024] $<TARGET_FILE:conformance> ${programs})
add_test(NAME conformance.simulated COMMAND conformance --simulate 1 ${programs})
set_tests_properties(conformance.local conformance.local-cluster conformance.simulated PROPERTIES TIMEOUT 900)

# Each kind of expectation can fail, and the stages that one program runs last do not count for the next.
add_test(NAME conformance.wrong-expectations COMMAND conformance ${CMAKE_CURRENT_SOURCE_DIR}/wrong.jsonl)
set_tests_properties(conformance.wrong-expectations PROPERTIES PASS_REGULAR_EXPRESSION
  "seed 3.*partitions: 2.*seed 4.*rows: 0.*seed 5.*check: 0.*seed 6.*map stages: .*\n2 passed, 4 failed")
