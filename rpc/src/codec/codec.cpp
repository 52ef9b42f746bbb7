#include <iskra/base/bytes.hpp>
