include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/iskra)

foreach(layer actors rpc scheduler runtime)
  install(TARGETS iskra_${layer} EXPORT iskra-targets)
  install(DIRECTORY ${layer}/include/ TYPE INCLUDE)
endforeach()
install(TARGETS iskra iskra-submit iskra-report EXPORT iskra-targets)
install(EXPORT iskra-targets NAMESPACE iskra:: DESTINATION ${package_directory})

# Before 1.0 a minor version may change the interface.
write_basic_package_version_file(iskra-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/iskra-config.cmake.in package/iskra-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/iskra-config.cmake cmake/dependencies.cmake
  ${PROJECT_BINARY_DIR}/iskra-config-version.cmake DESTINATION ${package_directory})

install(DIRECTORY runtime/share/ DESTINATION ${CMAKE_INSTALL_DATADIR}/iskra)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY runtime/ui/third_party TYPE DOC FILES_MATCHING PATTERN LICENSE)
install(DIRECTORY examples TYPE DOC PATTERN starter EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
# Not with the documentation, which container images leave out.
install(DIRECTORY examples/starter DESTINATION ${CMAKE_INSTALL_DATADIR}/iskra PATTERN build EXCLUDE)
