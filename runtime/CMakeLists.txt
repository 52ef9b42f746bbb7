iskra_add_layer(runtime)
target_link_libraries(iskra_runtime
  PUBLIC iskra_scheduler
  PRIVATE ZLIB::ZLIB BZip2::BZip2 simdjson::simdjson iskra_import::csv
          iskra_import::lz4 iskra_import::xxhash iskra_import::zstd ${CMAKE_DL_LIBS})

# libbacktrace comes with GCC. Its header lies among GCC's own, which clang must not search.
find_file(ISKRA_BACKTRACE_HEADER backtrace.h HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} PATH_SUFFIXES include REQUIRED)
set_source_files_properties(src/deploy/crash_report.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_BACKTRACE_HEADER="${ISKRA_BACKTRACE_HEADER}")
target_link_libraries(iskra_runtime PRIVATE backtrace)

iskra_add_program(iskra-submit tools/iskra_submit.cpp)
add_executable(iskra::iskra-submit ALIAS iskra-submit)
target_include_directories(iskra-submit PRIVATE src)
target_compile_definitions(iskra-submit PRIVATE ISKRA_VERSION="${PROJECT_VERSION}")
target_link_libraries(iskra-submit PRIVATE iskra_runtime fmt::fmt)
