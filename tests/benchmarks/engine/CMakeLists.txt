iskra_add_program(bench_scale scale.cpp driver_meter.cpp)
target_link_libraries(bench_scale PRIVATE iskra::iskra fmt::fmt)

iskra_add_program(bench_actors actors.cpp plain_channel.cpp)
target_link_libraries(bench_actors PRIVATE iskra::iskra fmt::fmt test_support)
