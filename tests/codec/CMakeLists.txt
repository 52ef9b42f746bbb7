iskra_add_suite(codec iskra_rpc)
