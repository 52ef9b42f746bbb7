file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(iskra_random_jobs OBJECT ${sources})
target_include_directories(iskra_random_jobs PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(iskra_random_jobs PUBLIC iskra::iskra)
iskra_warnings(iskra_random_jobs)

iskra_add_program(simulate main.cpp)
target_link_libraries(simulate PRIVATE iskra_random_jobs)

add_test(NAME simulate_seeds COMMAND simulate 0 100)
set_tests_properties(simulate_seeds PROPERTIES TIMEOUT 600)

iskra_add_suite(simulate iskra_random_jobs)
iskra_skip_function_check(jobs/actions.cpp)
