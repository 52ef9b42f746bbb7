#pragma once

#include <archive.h>
#include <archive_entry.h>

namespace iskra::detail {

void* archive_symbol(const char* name);

}  // namespace iskra::detail

/// A function of libarchive, which is loaded at the first use. Linking it would make every process load it
/// and its own libraries at start, and every bundle carry them. Throws ErrorKind::not_found if it is not
/// installed.
#define ISKRA_ARCHIVE(function)                                                \
  ([] {                                                                        \
    static const auto found = reinterpret_cast<decltype(&archive_##function)>( \
        ::iskra::detail::archive_symbol("archive_" #function));                \
    return found;                                                              \
  }())
