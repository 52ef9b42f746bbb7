target_link_libraries(iskra_runtime PRIVATE protobuf::libprotobuf-lite iskra_import::gsasl)
