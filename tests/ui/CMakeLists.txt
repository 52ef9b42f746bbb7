iskra_add_suite(ui iskra::iskra)
target_include_directories(ui_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime/src)

iskra_add_program(ui_probe ui_probe.cpp)
target_link_libraries(ui_probe PRIVATE iskra::iskra)
target_compile_options(ui_probe PRIVATE -O0)
add_dependencies(ui_probe iskra-report)

# ui_test(NAME [WRAPPER]): runs NAME_test.py.
function(ui_test name)
  add_test(NAME ui.${name} COMMAND ${ARGN} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(ui.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT ISKRA_PROGRAMS=${PROJECT_BINARY_DIR}/bin)
endfunction()

ui_test(server)
ui_test(report)
foreach(name IN ITEMS live_pages report_pages)
  ui_test(${name} ${PROJECT_SOURCE_DIR}/tests/support/in-namespaces)
  set_tests_properties(ui.${name} PROPERTIES LABELS "servers;browser")
endforeach()
