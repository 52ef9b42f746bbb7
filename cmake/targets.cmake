function(iskra_warnings target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  # Designated initialisers leave fields out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wno-missing-field-initializers
    $<$<BOOL:${ISKRA_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_UNITY_BUILD)
    # Its units include sources by absolute path. Kept out of the objects, ccache serves them to every checkout.
    # g++ takes an included source for a header, where a field of a private type would be a mistake.
    target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
      $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# iskra_add_layer(LAYER [FOLDER...]): the static library iskra_LAYER, from the current folder's include/ and src/,
# but for the given folders of src/.
function(iskra_add_layer layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.cpp)
  foreach(folder IN LISTS ARGN)
    list(FILTER sources EXCLUDE REGEX ^src/${folder}/)
  endforeach()
  add_library(iskra_${layer} STATIC ${sources})
  add_library(iskra::${layer} ALIAS iskra_${layer})
  set_target_properties(iskra_${layer} PROPERTIES EXPORT_NAME ${layer})
  target_compile_features(iskra_${layer} PUBLIC cxx_std_20)
  target_include_directories(iskra_${layer}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  target_link_libraries(iskra_${layer} PRIVATE fmt::fmt)
  # In a unity build, each folder is one translation unit.
  set_target_properties(iskra_${layer} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  iskra_warnings(iskra_${layer})
endfunction()

# iskra_add_program(NAME SOURCE...): an executable in bin/. The caller links it.
function(iskra_add_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  iskra_warnings(${name})
endfunction()
