// Boost.JSON's compiled part, so that programs need no shared library for it.
#include <boost/json/src.hpp>
