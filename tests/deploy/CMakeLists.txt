if(NOT ISKRA_BUILD_EXAMPLES)
  return()
endif()

iskra_add_program(deploy_probe deploy_probe.cpp)
target_include_directories(deploy_probe PRIVATE ..)
target_link_libraries(deploy_probe PRIVATE iskra::iskra)
target_compile_options(deploy_probe PRIVATE -O0)

# The test cases that every cluster manager must pass. A suite links this and defines cluster().
file(GLOB scenarios CONFIGURE_DEPENDS *_scenarios.cpp)
add_library(deploy_scenarios OBJECT cluster.cpp process_table.cpp run.cpp ${scenarios})
target_link_libraries(deploy_scenarios PUBLIC test_support doctest::doctest)
target_compile_definitions(deploy_scenarios PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(deploy_scenarios PRIVATE -O0)
iskra_warnings(deploy_scenarios)
add_dependencies(deploy_scenarios deploy_probe iskra-submit pi wordcount bank)
