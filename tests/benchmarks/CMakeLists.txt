iskra_add_program(bench bench.cpp data_workloads.cpp iterative_workloads.cpp messaging_workloads.cpp
  scheduling_workloads.cpp)
target_link_libraries(bench PRIVATE iskra::iskra fmt::fmt test_support)
target_include_directories(bench PRIVATE ..)

iskra_add_program(bench_memory memory.cpp)
target_link_libraries(bench_memory PRIVATE iskra::iskra fmt::fmt)

iskra_add_program(bench_messaging_memory messaging_memory.cpp)
target_link_libraries(bench_messaging_memory PRIVATE iskra::rpc fmt::fmt)
