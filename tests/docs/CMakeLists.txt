# The system's own, since that is the one with the Markdown parser. The tutorial runs among the packaging tests.
find_program(ISKRA_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)

add_test(NAME docs.links COMMAND ${ISKRA_SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/links_test.py)

set(includes $<TARGET_PROPERTY:iskra,INTERFACE_INCLUDE_DIRECTORIES>)
add_test(NAME docs.samples COMMAND_EXPAND_LISTS
  COMMAND ${ISKRA_SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/samples_test.py
          ${CMAKE_CXX_COMPILER} "-I$<JOIN:${includes},;-I>")
set_tests_properties(docs.samples PROPERTIES LABELS compile TIMEOUT 600)
