# cmake -DUI=FOLDER -DOUTPUT=FILE -P embed_ui.cmake: writes the source that defines src/ui/assets.hpp.
cmake_minimum_required(VERSION 3.25)

function(join_files variable)
  set(joined "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} content)
    string(APPEND joined "${content}\n")
  endforeach()
  # A browser turns CRLF into LF before it compares the page's hashes.
  string(REPLACE "\r" "" joined "${joined}")
  if(joined MATCHES "</script|</style|<!--|\\)iskra\"")
    message(FATAL_ERROR "The UI's ${variable} cannot be embedded, since it holds ${CMAKE_MATCH_0}")
  endif()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

file(GLOB files ${UI}/third_party/*/LICENSE)
join_files(licences ${files})

file(GLOB files ${UI}/third_party/*/*.css)
file(GLOB own ${UI}/style/*.css)
join_files(style ${files} ${own})

file(GLOB files ${UI}/third_party/*/*.js)
join_files(libraries ${files})
# Developer tools would ask the driver for the maps.
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" libraries "${libraries}")

# The modules become one, so their names must differ, and only main.js may use another's constants as it loads.
file(GLOB_RECURSE files ${UI}/src/*.js)
list(REMOVE_ITEM files ${UI}/src/main.js)
join_files(script ${files} ${UI}/src/main.js)
string(REGEX REPLACE "\nimport [^;]*;" "" script "\n${script}")
string(REPLACE "\nexport " "\n" script "${script}")

set(source "#include \"ui/assets.hpp\"\n\nnamespace iskra::detail::ui {\n")
foreach(part IN ITEMS licences style libraries script)
  string(APPEND source "\nstd::string_view page_${part}() { return R\"iskra(${${part}})iskra\"; }\n")
endforeach()
file(WRITE ${OUTPUT} "${source}\n}  // namespace iskra::detail::ui\n")
