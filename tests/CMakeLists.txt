find_package(doctest REQUIRED)

add_library(doctest_main OBJECT support/doctest_main.cpp)
target_link_libraries(doctest_main PUBLIC doctest::doctest)
target_compile_features(doctest_main PUBLIC cxx_std_20)
iskra_warnings(doctest_main)
target_compile_definitions(doctest_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_include_directories(doctest_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# iskra_add_suite(NAME LIBRARY...): the doctest program NAME_tests, from the current folder's *_test.cpp.
function(iskra_add_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  iskra_add_program(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE doctest_main ${ARGN})
  # Optimising test bodies costs more build time than it saves.
  target_compile_options(${name}_tests PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_tests)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# For sources that call to_local_iterator: clang 14 cannot assemble that coroutine with UBSan's check of
# function types.
function(iskra_skip_function_check)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
