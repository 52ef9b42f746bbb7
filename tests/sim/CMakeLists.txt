iskra_add_suite(sim iskra::iskra)
add_dependencies(sim_tests race_test)
