# What find_package(iskra) reads. It gives iskra::iskra and the program iskra::iskra-submit.
include(CMakeFindDependencyMacro)

macro(iskra_find)
  find_dependency(${ARGV})
endmacro()

set(iskra_FOUND TRUE)
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
if(iskra_FOUND)
  include(${CMAKE_CURRENT_LIST_DIR}/iskra-targets.cmake)
endif()
