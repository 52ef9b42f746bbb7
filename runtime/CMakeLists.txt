iskra_add_layer(runtime)
target_link_libraries(iskra_runtime
  PUBLIC iskra_scheduler
  PRIVATE Boost::iostreams Boost::program_options ZLIB::ZLIB BZip2::BZip2 simdjson::simdjson iskra_import::csv
          iskra_import::lz4 iskra_import::xxhash iskra_import::zstd ${CMAKE_DL_LIBS})
