# The control: without MISUSE the file compiles, so each error below has the one cause.
add_library(rdd_misuse OBJECT misuse.cpp)
target_link_libraries(rdd_misuse PRIVATE iskra::iskra)
target_compile_options(rdd_misuse PRIVATE -O0)
iskra_warnings(rdd_misuse)

# The compiler stops at its first error, which must hold the advice. Messages' misuses are in tests/rpc.
function(iskra_misuse number name advice)
  add_test(NAME compile.${name} COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -Wfatal-errors -DMISUSE=${number}
            "-I$<JOIN:$<TARGET_PROPERTY:rdd_misuse,INCLUDE_DIRECTORIES>,;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
  set_tests_properties(compile.${name} PROPERTIES LABELS compile PASS_REGULAR_EXPRESSION "error: [^\n]*${advice}")
endfunction()

iskra_misuse(1 captured_pointer "capture only numbers and plain structs, by value")
iskra_misuse(2 captured_reference "capture only numbers and plain structs, by value")
iskra_misuse(3 captured_string "Pass a string, container or Broadcast as an extra argument")
iskra_misuse(4 captured_view "Pass a string, container or Broadcast as an extra argument")
iskra_misuse(5 captured_broadcast "Pass a string, container or Broadcast as an extra argument")
iskra_misuse(6 function_pointer "write iskra::fn<name> instead")
iskra_misuse(7 mutable_lambda "remove `mutable`")
iskra_misuse(8 view_in_struct "Use std::string or std::vector there")
iskra_misuse(9 pointer_in_struct "Hold the value itself")
iskra_misuse(10 view_in_container "Use std::string or std::vector there")
iskra_misuse(11 words_of_temporary "make the string in a map")
iskra_misuse(12 view_of_copy "take the record by const reference")
iskra_misuse(13 view_of_copy_in_named_function "take the record by const reference")
iskra_misuse(14 words_of_copy "take the record by const reference")
iskra_misuse(15 wrong_parameter "cannot be called with the RDD's record")
iskra_misuse(16 captured_reference_in_action "capture only numbers and plain structs, by value")
iskra_misuse(17 mutable_lambda_in_action "remove `mutable`")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  iskra_misuse(18 struct_made_in_co_yield "put the record in a variable")
endif()
