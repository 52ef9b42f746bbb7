iskra_add_layer(rpc)
target_link_libraries(iskra_rpc
  PUBLIC iskra_actors Boost::headers
  PRIVATE OpenSSL::SSL iskra_import::xxhash)
# The handshake within an application compares build ids.
target_link_options(iskra_rpc INTERFACE LINKER:--build-id)
