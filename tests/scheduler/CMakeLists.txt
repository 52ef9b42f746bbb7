iskra_add_suite(scheduler iskra_scheduler)
target_sources(scheduler_tests PRIVATE rig.cpp)
