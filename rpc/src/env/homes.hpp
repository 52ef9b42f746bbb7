#pragma once

#include "env/sender.hpp"

#include <memory>

namespace iskra::detail {

/// Lets threads that belong to no environment find this one through the references that it gives out.
void register_home(const std::shared_ptr<Environment>& environment);
void unregister_home(const Environment& environment);

/// The sender, for one call, of a thread that belongs to no environment. It has no environment if the
/// reference has outlived its home. A thread keeps what it has looked up for its next call, but keeps no
/// environment alive.
class ThreadCaller {
 public:
  explicit ThreadCaller(const Target& target);
  ThreadCaller(const ThreadCaller&) = delete;
  ThreadCaller& operator=(const ThreadCaller&) = delete;
  ~ThreadCaller() { sender_->environment.reset(); }

  Sender& sender() const noexcept { return *sender_; }

 private:
  std::unique_ptr<Sender> own_;
  Sender* sender_;
};

}  // namespace iskra::detail
