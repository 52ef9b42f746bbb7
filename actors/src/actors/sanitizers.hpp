#pragma once

#if defined(__has_feature)
#define ISKRA_HAS_FEATURE(feature) __has_feature(feature)
#else
#define ISKRA_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || ISKRA_HAS_FEATURE(address_sanitizer)
#define ISKRA_ASAN 1
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#include <sanitizer/lsan_interface.h>
#endif

#if defined(__SANITIZE_THREAD__) || ISKRA_HAS_FEATURE(thread_sanitizer)
#define ISKRA_TSAN 1
#include <sanitizer/tsan_interface.h>
#endif
