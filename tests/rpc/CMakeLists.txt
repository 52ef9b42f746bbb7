iskra_add_suite(rpc iskra_rpc)
