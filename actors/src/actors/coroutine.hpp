#pragma once

#include <iskra/base/unique_function.hpp>

#include <boost/context/detail/fcontext.hpp>

#include <cstddef>
#include <memory>

namespace iskra::detail {

/// The stack of task threads and of fibers. Users' functions may recurse, and untouched pages cost nothing.
inline constexpr std::size_t task_stack_bytes = std::size_t{16} << 20;

/// A stack on which one function after another can run and be suspended, with its own exceptions in flight.
/// It stays on one thread. It builds on Boost.Context's lowest level because the sanitizers must be told of
/// every switch, which `boost::context::fiber` does only in a library built for them.
class Coroutine {
 public:
  explicit Coroutine(std::size_t stack_bytes);
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;

  /// Does not unwind a suspended function.
  ~Coroutine();

  /// One with a task's stack, from this thread's spares if there is one.
  static std::unique_ptr<Coroutine> acquire();
  static void recycle(std::unique_ptr<Coroutine> finished);

  /// `body` runs at the next `transfer`, and must not throw.
  void assign(UniqueFunction<void()> body) noexcept { body_ = std::move(body); }
  bool is_finished() const noexcept { return !body_; }

  /// From outside, runs the body until it ends or transfers back. From inside, suspends it.
  void transfer() noexcept;

 private:
  /// Where the side that is not running will go on.
  struct Place {
    boost::context::detail::fcontext_t context = nullptr;
    const void* stack_bottom = nullptr;
    std::size_t stack_bytes = 0;
    void* tsan_fiber = nullptr;
  };

  static void enter(boost::context::detail::transfer_t from) noexcept;
  void arrive(boost::context::detail::fcontext_t from, void* asan_state) noexcept;

  char* mapping_;
  std::size_t mapping_bytes_;
  void* own_tsan_fiber_ = nullptr;
  Place other_;
  UniqueFunction<void()> body_;
};

}  // namespace iskra::detail
