iskra_add_layer(actors)
target_link_libraries(iskra_actors
  PUBLIC Threads::Threads
  PRIVATE iskra_import::caf Boost::context spdlog::spdlog)
