cmake_minimum_required(VERSION 3.25)
project(words LANGUAGES CXX)

# Much of a job's work is in templates that this project compiles.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(iskra 0.1 REQUIRED)

add_executable(words main.cpp)
target_link_libraries(words PRIVATE iskra::iskra)

add_executable(words_test test.cpp)
target_link_libraries(words_test PRIVATE iskra::iskra)

enable_testing()
add_test(NAME words COMMAND words_test)
