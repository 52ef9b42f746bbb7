find_program(ISKRA_PYTHON python3 REQUIRED)

iskra_add_program(status_probe status_probe.cpp)
target_link_libraries(status_probe PRIVATE iskra::iskra)
target_compile_options(status_probe PRIVATE -O0)

iskra_add_suite(status iskra::iskra)
target_sources(status_tests PRIVATE story.cpp)
foreach(target IN ITEMS status_probe status_tests)
  target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/runtime/src)
endforeach()

add_test(NAME history_server
  COMMAND ${PROJECT_SOURCE_DIR}/tests/support/in-namespaces
          ${ISKRA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/history_server_test.py $<TARGET_FILE:status_probe>)
set_tests_properties(history_server PROPERTIES TIMEOUT 600)
set_tests_properties(history_server PROPERTIES LABELS history)
