add_library(test_support STATIC program.cpp temporary_directory.cpp paths.cpp)
target_compile_features(test_support PUBLIC cxx_std_20)
target_include_directories(test_support PUBLIC ..)
iskra_warnings(test_support)
# Only this file knows where the checkout is, so the others' cached objects serve every checkout.
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "ISKRA_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";ISKRA_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

target_link_libraries(doctest_main PUBLIC test_support)
target_sources(doctest_main INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/suite_main.cpp)
