// Only doctest's implementation, compiled once. Each suite compiles suite_main.cpp for itself.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
