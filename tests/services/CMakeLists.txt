if(NOT ISKRA_BUILD_EXAMPLES)
  return()
endif()

iskra_add_suite(services iskra::iskra)
target_include_directories(services_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
add_dependencies(services_tests iskra-submit ping_pong replicated_store)
