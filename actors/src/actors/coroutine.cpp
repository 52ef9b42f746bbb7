#include "actors/coroutine.hpp"

#include <cxxabi.h>
#include <sys/mman.h>

#include <iskra/actors/this_thread.hpp>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <exception>
#include <limits>
#include <vector>

#include "actors/sanitizers.hpp"

namespace iskra {
namespace detail {
namespace {

/// A multiple of every page size, and larger than most frames, so that an overflow does not jump it.
constexpr std::size_t guard_bytes = std::size_t{64} << 10;
constexpr std::size_t most_spares = 64;

/// `__cxa_eh_globals` of the Itanium C++ ABI, section 2.2.2. The runtime keeps one for each thread.
struct ExceptionsInFlight {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

ExceptionsInFlight& exceptions_in_flight() noexcept {
  return *reinterpret_cast<ExceptionsInFlight*>(abi::__cxa_get_globals());
}

std::vector<std::unique_ptr<Coroutine>>& spares() {
  static thread_local std::vector<std::unique_ptr<Coroutine>> coroutines;
  return coroutines;
}

}  // namespace

Coroutine::Coroutine(std::size_t stack_bytes) {
  mapping_bytes_ =
      (std::min(stack_bytes, std::numeric_limits<std::size_t>::max() / 2) / guard_bytes + 2) * guard_bytes;
  void* mapping = mmap(nullptr, mapping_bytes_, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED)
    throw Error(ErrorKind::limit, concat("cannot map a stack of ", stack_bytes, " bytes"));
  mapping_ = static_cast<char*>(mapping);
  mprotect(mapping_, guard_bytes, PROT_NONE);
  madvise(mapping_, mapping_bytes_, MADV_NOHUGEPAGE);
#ifdef ISKRA_TSAN
  own_tsan_fiber_ = __tsan_create_fiber(0);
#endif
  other_ = {.stack_bottom = mapping_ + guard_bytes,
            .stack_bytes = mapping_bytes_ - guard_bytes,
            .tsan_fiber = own_tsan_fiber_};
  other_.context =
      boost::context::detail::make_fcontext(mapping_ + mapping_bytes_, other_.stack_bytes, &enter);
}

Coroutine::~Coroutine() {
#ifdef ISKRA_TSAN
  __tsan_destroy_fiber(own_tsan_fiber_);
#endif
#ifdef ISKRA_ASAN
  // What a function that will never unwind still owns is no leak, so its stack stays to be scanned.
  if (!is_finished()) {
    __lsan_register_root_region(mapping_ + guard_bytes, mapping_bytes_ - guard_bytes);
    return;
  }
  // The outermost frames never returned, so they are still marked, and their addresses will be used again.
  __asan_unpoison_memory_region(mapping_ + mapping_bytes_ - guard_bytes, guard_bytes);
#endif
  munmap(mapping_, mapping_bytes_);
}

std::unique_ptr<Coroutine> Coroutine::acquire() {
  if (spares().empty()) return std::make_unique<Coroutine>(task_stack_bytes);
  std::unique_ptr<Coroutine> spare = std::move(spares().back());
  spares().pop_back();
  return spare;
}

void Coroutine::recycle(std::unique_ptr<Coroutine> finished) {
  if (spares().size() < most_spares) spares().push_back(std::move(finished));
}

void Coroutine::transfer() noexcept {
  const ExceptionsInFlight mine = std::exchange(exceptions_in_flight(), {});
  const Place target = other_;
  void* asan_state = nullptr;
#ifdef ISKRA_ASAN
  __sanitizer_start_switch_fiber(&asan_state, target.stack_bottom, target.stack_bytes);
#endif
#ifdef ISKRA_TSAN
  other_.tsan_fiber = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(target.tsan_fiber, 0);
#endif
  arrive(boost::context::detail::jump_fcontext(target.context, this).fctx, asan_state);
  exceptions_in_flight() = mine;
}

void Coroutine::arrive(boost::context::detail::fcontext_t from, [[maybe_unused]] void* asan_state) noexcept {
#ifdef ISKRA_ASAN
  __sanitizer_finish_switch_fiber(asan_state, &other_.stack_bottom, &other_.stack_bytes);
#endif
  other_.context = from;
}

void Coroutine::enter(boost::context::detail::transfer_t from) noexcept {
  auto& self = *static_cast<Coroutine*>(from.data);
  self.arrive(from.fctx, nullptr);
  while (true) {
    self.body_();
    self.body_ = nullptr;
    self.transfer();
  }
}

}  // namespace detail

void run_on_stack(std::size_t bytes, const UniqueFunction<void()>& function) {
  using detail::Coroutine;
  const bool standard = bytes <= detail::task_stack_bytes;
  std::unique_ptr<Coroutine> coroutine = standard ? Coroutine::acquire() : std::make_unique<Coroutine>(bytes);
  std::exception_ptr error;
  coroutine->assign([&] {
    try {
      function();
    } catch (...) {
      error = std::current_exception();
    }
  });
  coroutine->transfer();
  if (standard) Coroutine::recycle(std::move(coroutine));
  if (error) std::rethrow_exception(error);
}

}  // namespace iskra
