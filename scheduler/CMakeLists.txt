
iskra_add_layer(scheduler)
target_link_libraries(iskra_scheduler PUBLIC iskra_rpc PRIVATE EXPAT::EXPAT)
