set(ways fetch-content)
if(ISKRA_INSTALL)
  list(APPEND ways find-package)
endif()

string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
foreach(way IN LISTS ways)
  add_test(NAME packaging.${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-consumer ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
      -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
      "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" "-DCMAKE_CXX_FLAGS_${type}=${CMAKE_CXX_FLAGS_${type}}"
      -DCMAKE_UNITY_BUILD=${CMAKE_UNITY_BUILD} -DISKRA_WARNINGS_AS_ERRORS=${ISKRA_WARNINGS_AS_ERRORS} --no-warn-unused-cli)
  set_tests_properties(packaging.${way} PROPERTIES LABELS packaging TIMEOUT 1800)
endforeach()
