string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
add_test(NAME packaging.fetch-content
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-consumer ${PROJECT_SOURCE_DIR}
    -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
    "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" "-DCMAKE_CXX_FLAGS_${type}=${CMAKE_CXX_FLAGS_${type}}"
    -DCMAKE_UNITY_BUILD=${CMAKE_UNITY_BUILD} -DISKRA_WARNINGS_AS_ERRORS=${ISKRA_WARNINGS_AS_ERRORS} --no-warn-unused-cli)
set_tests_properties(packaging.fetch-content PROPERTIES LABELS packaging TIMEOUT 1800)

if(NOT ISKRA_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# iskra_add_user_test(NAME COMMAND...): a test that builds a project against the installed files. It uses this
# build's compiler and flags, but does not optimise, to save time.
function(iskra_add_user_test name)
  add_test(NAME packaging.${name} COMMAND ${ARGN})
  set_tests_properties(packaging.${name} PROPERTIES LABELS packaging TIMEOUT 900 ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}} -O0;CMAKE_BUILD_TYPE=None")
endfunction()

iskra_add_user_test(tarball ${CMAKE_CURRENT_SOURCE_DIR}/build-starter TGZ ${PROJECT_BINARY_DIR})
if(EXISTS /etc/debian_version)
  iskra_add_user_test(deb ${CMAKE_CURRENT_SOURCE_DIR}/build-starter DEB ${PROJECT_BINARY_DIR})
  # It reads Debian's copy of the GPL.
  iskra_add_user_test(tutorial ${ISKRA_SYSTEM_PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/docs/tutorial_test.py
    ${PROJECT_BINARY_DIR})
endif()
