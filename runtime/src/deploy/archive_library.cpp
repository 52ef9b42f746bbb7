#include "deploy/archive_library.hpp"

#include <dlfcn.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

namespace iskra::detail {

void* archive_symbol(const char* name) {
  void* const library = dlopen("libarchive.so.13", RTLD_LAZY);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) {
    throw Error(ErrorKind::not_found,
                concat("archives and bundles need libarchive on this machine: ", dlerror()));
  }
  return symbol;
}

}  // namespace iskra::detail
