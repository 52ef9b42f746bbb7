#include "threaded/stand_in.hpp"

#include <iskra/actors/last_message.hpp>

#include <utility>

#include "threaded/threaded_loop.hpp"

namespace iskra {
namespace detail {
namespace {

constinit thread_local StandIn* this_stand_in = nullptr;

}  // namespace

StandIn::StandIn() noexcept { this_stand_in = this; }

StandIn::~StandIn() {
  this_stand_in = nullptr;
  if (loop_) loop_->run_briefly();
}

bool StandIn::take_on(ThreadedLoop& loop) {
  if (this_stand_in == nullptr || !std::exchange(this_stand_in->expects_message_, false)) return false;
  this_stand_in->loop_ = std::static_pointer_cast<ThreadedLoop>(loop.shared_from_this());
  return true;
}

void StandIn::expect_last_message() noexcept {
  if (this_stand_in != nullptr) this_stand_in->expects_message_ = !this_stand_in->loop_;
}

}  // namespace detail

void this_thread::expect_last_message() noexcept { detail::StandIn::expect_last_message(); }

}  // namespace iskra
