iskra_add_suite(actors iskra_actors)
