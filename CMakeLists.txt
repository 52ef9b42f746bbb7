cmake_minimum_required(VERSION 3.25)
project(iskra VERSION 0.1.0 LANGUAGES CXX)

option(ISKRA_BUILD_TESTS "Build Iskra's tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ISKRA_BUILD_EXAMPLES "Build Iskra's examples" ${PROJECT_IS_TOP_LEVEL})
option(ISKRA_INSTALL "Give Iskra install rules" ${PROJECT_IS_TOP_LEVEL})
option(ISKRA_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" ${PROJECT_IS_TOP_LEVEL})

include(CMakeDependentOption)
option(ISKRA_WITH_HTTP "Build Kubernetes, HDFS and S3 support, which needs libcurl and yaml-cpp" ON)
cmake_dependent_option(ISKRA_WITH_YARN "Build YARN support, which needs protobuf and GNU SASL" ON ISKRA_WITH_HTTP OFF)

macro(iskra_find)
  find_package(${ARGV} REQUIRED)
endmacro()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(actors)
add_subdirectory(rpc)
add_subdirectory(scheduler)
add_subdirectory(runtime)

add_library(iskra INTERFACE)
add_library(iskra::iskra ALIAS iskra)
target_link_libraries(iskra INTERFACE iskra_runtime)

if(ISKRA_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/package.cmake)
  endif()
endif()
# Tests run the examples.
if(ISKRA_BUILD_EXAMPLES OR ISKRA_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(ISKRA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
