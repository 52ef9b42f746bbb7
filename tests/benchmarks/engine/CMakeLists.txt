iskra_add_program(bench_scale scale.cpp driver_meter.cpp)
target_link_libraries(bench_scale PRIVATE iskra::iskra fmt::fmt)
# It replaces operator new, which ThreadSanitizer's runtime does not let a program do.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES sanitize=thread)
  set_target_properties(bench_scale PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

iskra_add_program(bench_actors actors.cpp plain_channel.cpp)
target_link_libraries(bench_actors PRIVATE iskra::iskra fmt::fmt test_support OpenSSL::SSL)
