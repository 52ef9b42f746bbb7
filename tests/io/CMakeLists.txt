iskra_add_suite(io iskra::iskra)
