if(NOT ISKRA_WITH_HTTP)
  return()
endif()
add_subdirectory(client)
if(NOT ISKRA_BUILD_EXAMPLES)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
iskra_add_program(kubernetes_tests ${sources})
target_link_libraries(kubernetes_tests PRIVATE doctest_main deploy_scenarios)
target_compile_options(kubernetes_tests PRIVATE -O0)

set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/cluster)
add_test(NAME kubernetes COMMAND ${PROJECT_SOURCE_DIR}/tests/support/in-namespaces ${scripts}/start
         ${scripts}/in-parallel $<TARGET_FILE:kubernetes_tests>)
set_tests_properties(kubernetes PROPERTIES LABELS "servers;kubernetes" TIMEOUT 1200)
