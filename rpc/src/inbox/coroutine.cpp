#include <iskra/rpc/coroutine.hpp>

#include <iskra/base/text.hpp>

#include "inbox/inbox.hpp"

namespace iskra::detail {
namespace {

constexpr std::uint32_t most_coroutines = 1'000'000;

Inbox* running_inbox() {
  const auto* sender = static_cast<const Sender*>(thread_slots().sender);
  return sender ? sender->inbox : nullptr;
}

}  // namespace

CoroutineFrame::CoroutineFrame() : inbox_(running_inbox()) {
  if (!inbox_) {
    throw Error(
        ErrorKind::invalid_argument,
        "a coroutine that returns iskra::Future must be called by an endpoint's handler, hook or timer");
  }
  if (inbox_->coroutines_ == most_coroutines) {
    throw Error(ErrorKind::limit, concat("'", one_line(inbox_->mailbox_->name()), "' has ", most_coroutines,
                                         " unfinished coroutines, which is the limit"));
  }
  ++inbox_->coroutines_;
  older_ = std::exchange(inbox_->newest_coroutine_, this);
  if (older_) older_->newer_ = this;
  if (inbox_->origin_) origin_ = *inbox_->origin_;
}

CoroutineFrame::~CoroutineFrame() {
  --inbox_->coroutines_;
  (newer_ ? newer_->older_ : inbox_->newest_coroutine_) = older_;
  if (older_) older_->newer_ = newer_;
  if (inbox_->origin_ == &origin_) inbox_->origin_ = nullptr;
}

Poster CoroutineFrame::poster() const { return inbox_->endpoint_poster(); }

void CoroutineFrame::resume() {
  Inbox& inbox = *inbox_;
  inbox.origin_ = &origin_;
  handle_.resume();  // This may destroy the frame.
  inbox.origin_ = nullptr;
}

void report_failure(const RpcEndpoint& endpoint, Future<void> future) {
  if (future.is_ready() && !future.error()) return;
  Inbox* inbox = &endpoint.inbox();
  future.on_ready([inbox, post = inbox->endpoint_poster()](Future<void> ended) {
    const std::exception_ptr error = ended.error();
    if (!error) return;
    // At once if possible, so that no other message is handled between a failure and its supervision.
    const Inbox* running = running_inbox();
    if (!running || running->mailbox_ != post.mailbox)
      return post([error] { std::rethrow_exception(error); });
    if (post.generation == post.mailbox->generation()) inbox->fail(error);
  });
}

}  // namespace iskra::detail
