file(GLOB_RECURSE ui_files CONFIGURE_DEPENDS ui/*.js ui/*.css ui/*/LICENSE)
set(ui_assets ${CMAKE_CURRENT_BINARY_DIR}/ui_assets.cpp)
add_custom_command(OUTPUT ${ui_assets}
  COMMAND ${CMAKE_COMMAND} -DUI=${CMAKE_CURRENT_SOURCE_DIR}/ui -DOUTPUT=${ui_assets} -P ${CMAKE_CURRENT_LIST_DIR}/embed_ui.cmake
  DEPENDS ${ui_files} ${CMAKE_CURRENT_LIST_DIR}/embed_ui.cmake
  COMMENT "Embedding the UI's pages" VERBATIM)
target_sources(iskra_runtime PRIVATE ${ui_assets})

iskra_add_program(iskra-report tools/iskra_report.cpp)
add_executable(iskra::iskra-report ALIAS iskra-report)
target_include_directories(iskra-report PRIVATE src)
target_compile_definitions(iskra-report PRIVATE ISKRA_VERSION="${PROJECT_VERSION}")
target_link_libraries(iskra-report PRIVATE iskra_runtime fmt::fmt)
