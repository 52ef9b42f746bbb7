iskra_add_suite(context iskra::iskra)
