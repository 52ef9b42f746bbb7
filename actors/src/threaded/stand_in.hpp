#pragma once

#include <memory>

namespace iskra::detail {

class ThreadedLoop;

/// While it exists, the calling thread may take on a loop that its task's last message would have woken. It
/// runs that loop, or has it run, when it is destroyed.
class StandIn {
 public:
  StandIn() noexcept;
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  /// Whether the calling thread has taken `loop` on, so that nobody needs to be woken.
  static bool take_on(ThreadedLoop& loop);
  static void expect_last_message() noexcept;

 private:
  bool expects_message_ = false;
  std::shared_ptr<ThreadedLoop> loop_;
};

}  // namespace iskra::detail
