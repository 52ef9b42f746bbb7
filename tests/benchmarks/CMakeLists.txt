iskra_add_program(bench bench.cpp data_workloads.cpp iterative_workloads.cpp messaging_workloads.cpp
  scheduling_workloads.cpp timing.cpp)
target_link_libraries(bench PRIVATE iskra::iskra fmt::fmt test_support)
target_include_directories(bench PRIVATE ..)

# Its hundred pipelines take minutes to compile, so it is built only on request.
file(GLOB wide_sources CONFIGURE_DEPENDS wide/*.cpp)
iskra_add_program(bench_wide ${wide_sources} timing.cpp)
target_link_libraries(bench_wide PRIVATE iskra::iskra fmt::fmt BZip2::BZip2 test_support)
set_target_properties(bench_wide PROPERTIES EXCLUDE_FROM_ALL ON UNITY_BUILD OFF)

iskra_add_program(bench_memory memory.cpp)
target_link_libraries(bench_memory PRIVATE iskra::iskra fmt::fmt)

iskra_add_program(bench_messaging_memory messaging_memory.cpp)
target_link_libraries(bench_messaging_memory PRIVATE iskra::rpc fmt::fmt)

add_subdirectory(engine)
