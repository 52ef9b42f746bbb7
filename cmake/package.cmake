set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The Iskra maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "C++20 framework for data and actor jobs with Spark's execution model")
set(CPACK_PACKAGE_DESCRIPTION "Headers, static libraries and the CMake package, with iskra-submit,
iskra-report, the manual and a starter project.")
set(CPACK_PACKAGE_FILE_NAME iskra-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/package_permissions.cmake)

# The libraries are static, so a program that uses them links all that they were built with.
file(STRINGS scripts/packages.txt libraries REGEX "^[^# ]+-dev +build$")
list(TRANSFORM libraries REPLACE " .*" "")
list(REMOVE_ITEM libraries doctest-dev)
list(JOIN libraries ", " libraries)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "cmake (>= 3.25), g++ (>= 4:12), make, ${libraries}")
# Names the programs' shared libraries too, so that apt refuses the package on a system that has other versions.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

include(CPack)
