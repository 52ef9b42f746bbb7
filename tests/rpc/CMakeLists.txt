iskra_add_suite(rpc iskra_rpc)

# Without MISUSE the file compiles, so each error below has the one cause.
add_library(rpc_misuse OBJECT misuse.cpp)
target_link_libraries(rpc_misuse PRIVATE iskra_rpc)
iskra_warnings(rpc_misuse)

function(iskra_rpc_misuse number name advice)
  add_test(NAME rpc.misuse.${name} COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -Wfatal-errors -DMISUSE=${number}
            "-I$<JOIN:$<TARGET_PROPERTY:rpc_misuse,INCLUDE_DIRECTORIES>,;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
  set_tests_properties(rpc.misuse.${name} PROPERTIES LABELS compile PASS_REGULAR_EXPRESSION "error: [^\n]*${advice}")
endfunction()

iskra_rpc_misuse(1 unlisted_message "add its exact type to the endpoint")
iskra_rpc_misuse(2 ask_without_reply "this message has no reply: use send")
iskra_rpc_misuse(3 missing_handler "a type in Messages has no handler")
iskra_rpc_misuse(4 pointer_in_message "cannot be encoded: make it of")
iskra_rpc_misuse(5 view_as_message "use std::string, not a view")
iskra_rpc_misuse(6 unnamed_service_message "a message between services declares")
iskra_rpc_misuse(7 coroutine_by_reference "a coroutine must take its message and other parameters by value")
iskra_rpc_misuse(8 temporary_in_co_await "name the message, or the result, before co_await")
