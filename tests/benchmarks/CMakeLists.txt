iskra_add_program(bench bench.cpp data_workloads.cpp iterative_workloads.cpp scheduling_workloads.cpp)
target_link_libraries(bench PRIVATE iskra::iskra fmt::fmt)
target_include_directories(bench PRIVATE ..)

iskra_add_program(bench_memory memory.cpp)
target_link_libraries(bench_memory PRIVATE iskra::iskra fmt::fmt)
