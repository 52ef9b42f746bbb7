if(NOT TARGET deploy_scenarios OR NOT ISKRA_WITH_YARN)
  return()
endif()

iskra_add_suite(yarn deploy_scenarios iskra_runtime)
target_sources(yarn_tests PRIVATE hadoop.cpp)
# The fixture reads Hadoop's configuration, and reaches its web servers, with the runtime's own means.
target_include_directories(yarn_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/src)
set_tests_properties(yarn PROPERTIES LABELS yarn TIMEOUT 1800)
