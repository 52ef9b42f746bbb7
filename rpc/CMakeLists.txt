iskra_add_layer(rpc)
target_link_libraries(iskra_rpc
  PUBLIC iskra_actors Boost::headers
  PRIVATE OpenSSL::SSL iskra_import::xxhash)
