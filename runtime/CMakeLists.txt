set(left_out)
if(NOT ISKRA_WITH_HTTP)
  list(APPEND left_out http deploy/kubernetes io/hdfs io/s3)
endif()
if(NOT ISKRA_WITH_YARN)
  list(APPEND left_out deploy/yarn)
endif()
iskra_add_layer(runtime ${left_out})
# Stands for all generated sources, which clang-tidy needs without a build.
add_custom_target(iskra_generated)
target_compile_definitions(iskra_runtime PRIVATE
  ISKRA_VERSION="${PROJECT_VERSION}" ISKRA_WITH_HTTP=$<BOOL:${ISKRA_WITH_HTTP}> ISKRA_WITH_YARN=$<BOOL:${ISKRA_WITH_YARN}>)
target_link_libraries(iskra_runtime
  PUBLIC iskra_scheduler
  PRIVATE EXPAT::EXPAT OpenSSL::Crypto ZLIB::ZLIB BZip2::BZip2 simdjson::simdjson iskra_import::csv
          iskra_import::isal iskra_import::lz4 iskra_import::xxhash iskra_import::zstd ${CMAKE_DL_LIBS})

# libbacktrace comes with GCC. Its header lies among GCC's own, which clang must not search.
find_file(ISKRA_BACKTRACE_HEADER backtrace.h HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} PATH_SUFFIXES include REQUIRED)
set_source_files_properties(src/deploy/crash_report.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_BACKTRACE_HEADER="${ISKRA_BACKTRACE_HEADER}")
target_link_libraries(iskra_runtime PRIVATE backtrace)

if(ISKRA_WITH_HTTP)
  target_link_libraries(iskra_runtime PRIVATE CURL::libcurl iskra_import::yaml)
endif()
if(ISKRA_WITH_YARN)
  include(cmake/yarn.cmake)
endif()
include(cmake/ui.cmake)
include(cmake/submit.cmake)
