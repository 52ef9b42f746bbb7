iskra_add_program(status_probe status_probe.cpp)
target_link_libraries(status_probe PRIVATE iskra::iskra)
target_compile_options(status_probe PRIVATE -O0)

iskra_add_suite(status iskra::iskra)
target_sources(status_tests PRIVATE story.cpp)
add_dependencies(status_probe iskra-submit)
foreach(target IN ITEMS status_probe status_tests)
  target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/runtime/src)
endforeach()

add_test(NAME status_processes
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/processes_test.py $<TARGET_FILE:status_probe>)
add_test(NAME history_server
  COMMAND ${PROJECT_SOURCE_DIR}/tests/support/in-namespaces
          python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/history_server_test.py $<TARGET_FILE:status_probe>)
set_tests_properties(status_processes history_server PROPERTIES TIMEOUT 600)
set_tests_properties(status_processes PROPERTIES ENVIRONMENT WITH_HTTP=$<BOOL:${ISKRA_WITH_HTTP}>)
set_tests_properties(history_server PROPERTIES LABELS "servers;history")
