#include <iskra/actors/guarded_timer.hpp>
#include <iskra/base/log.hpp>

#include "env/environment.hpp"
#include "inbox/inbox.hpp"
#include "wire/link.hpp"

namespace iskra::detail {

class Inbox::TimerHost final : public Actor {
 public:
  explicit TimerHost(TimerHost*& self) { self = this; }
  using Actor::every;
};

void Inbox::start(const std::shared_ptr<Environment>& environment, EndpointOptions options,
                  const EndpointType& type, std::unique_ptr<RpcEndpoint> endpoint,
                  std::unique_ptr<EndpointOwner> owner) {
  auto mailbox =
      std::make_shared<Mailbox>(options.name, options.lane, options.isolated, type, environment->settings());
  environment->endpoints().add(mailbox);
  std::shared_ptr<Loop> isolated;
  try {
    if (options.isolated) isolated = environment->node().isolated_loop(options.name);
    Loop& loop = isolated ? *isolated : loop_of(environment->node(), options.lane);
    loop.spawn<Inbox>(std::move(options.name), environment, mailbox, std::move(endpoint), std::move(owner),
                      options.isolated);
  } catch (...) {
    // An Inbox that was constructed has cleaned up in its destructor.
    if (!mailbox->is_bound()) {
      environment->endpoints().remove(*mailbox);
      environment->endpoints().ended();
    }
    throw;
  }
}

Inbox::Inbox(std::shared_ptr<Environment> environment, std::shared_ptr<Mailbox> mailbox,
             std::unique_ptr<RpcEndpoint> endpoint, std::unique_ptr<EndpointOwner> owner, bool owns_loop)
    : mailbox_(std::move(mailbox)),
      endpoint_(std::move(endpoint)),
      owner_(std::move(owner)),
      sender_{std::move(environment), Sender::Role::endpoint, mailbox_->key(), mailbox_->name()},
      owns_loop_(owns_loop),
      is_simulated_(this_thread::is_simulated()) {
  sender_.inbox = this;
  if (endpoint_) endpoint_->inbox_ = this;
  mailbox_->set_endpoint(endpoint_.get());
  if (owner_) mailbox_->set_meter(owner_->meter());
  mailbox_->bind(self(this));
}

Inbox::~Inbox() {
  environment().endpoints().remove(*mailbox_);
  // Letters remain only if the loop has ended under the endpoint.
  for (std::size_t index = next_letter_; index < letters_.size(); ++index)
    reject(letters_[index], Lane::control);
  for (const Letter& letter : mailbox_->abandon()) reject(letter, Lane::control);
  {
    const SendingAs sending(sender_);
    discard();
    destroy_endpoint();
    owner_.reset();
  }
  mailbox_->end();
  environment().endpoints().ended();
}

Inbox::Rare& Inbox::rare() {
  if (!rare_) rare_ = std::make_unique<Rare>();
  return *rare_;
}

void Inbox::reject(const Letter& letter, Lane lane) {
  const bool was_aborted = rare_ && rare_->abort_reason;
  environment().reject(letter.postmark, mailbox_->name(), lane,
                       was_aborted ? *rare_->abort_reason : no_such_endpoint(environment().self()));
}

void Inbox::on_start() {
  run({[this] { owner_ ? owner_->started(*this) : endpoint_->on_start(); }});
  self(this).send(Process{});
}

void Inbox::on_stop() {
  if (has_endpoint()) run({[this] { endpoint_->on_stop(); }});
  if (owner_) run({[this] { owner_->stopped(); }});
  if (owns_loop_) loop().post([own = &loop()] { own->shut_down(); });
}

void Inbox::run(const Call& call) {
  if (call.generation != 0 && (call.generation != mailbox_->generation() || !has_endpoint())) return;
  const SendingAs sending(sender_);
  guarded(call.function);
  if (!has_endpoint()) destroy_endpoint();
}

void Inbox::fail(const std::exception_ptr& error) {
  if (!has_endpoint())
    return log_error("'", mailbox_->name(), "' threw while it had no endpoint: ", error_text(error));
  const auto tell = [&](const auto& listener) {
    try {
      listener();
    } catch (...) {
      log_error("the error hook of '", mailbox_->name(), "' threw: ", error_text(std::current_exception()),
                "; it was given: ", error_text(error));
    }
  };
  tell([&] { endpoint_->on_error(error); });
  if (owner_) tell([&] { owner_->failed(error); });
}

void Inbox::install(std::unique_ptr<RpcEndpoint> endpoint) {
  invariant(!endpoint_ && endpoint, "only an empty Inbox is given an endpoint");
  endpoint_ = std::move(endpoint);
  endpoint_->inbox_ = this;
  mailbox_->set_endpoint(endpoint_.get());
  guarded([this] { endpoint_->on_start(); });
  mailbox_->call_first({[] {}});
}

void Inbox::discard() { mailbox_->set_endpoint(nullptr); }

void Inbox::destroy_endpoint() {
  if (rare_ && rare_->timers) {
    std::exchange(rare_->timer_host, {}).stop();
    rare_->timers = nullptr;
  }
  while (newest_coroutine_) newest_coroutine_->handle_.destroy();
  endpoint_.reset();
}

void Inbox::abort(ErrorKind kind, std::string cause) {
  discard();
  rare().abort_reason = {kind, std::move(cause)};
  environment().endpoints().remove(*mailbox_);
  mailbox_->close();
}

Timer Inbox::after(Duration delay, UniqueFunction<void()> function) {
  return set_timer(delay, false, {std::move(function)});
}

UniqueFunction<void(UniqueFunction<void()>)> Inbox::poster() { return Poster{mailbox_, 0}; }

Timer Inbox::set_timer(Duration delay, bool repeats, Call call) {
  if (!repeats) {
    const auto guard = [](Actor& inbox, UniqueFunction<void()> function, std::uint32_t generation) {
      static_cast<Inbox&>(inbox).run({std::move(function), generation});
    };
    return after_with_guard(*this, delay, std::move(call.function), {guard, call.generation});
  }
  if (!owner_) return every(delay, [this, call = std::move(call)] { run(call); });
  if (!rare().timers) rare_->timer_host = loop().spawn<TimerHost>(mailbox_->name(), rare_->timers);
  // The host may outlive this Inbox by a moment, and then the generation is over.
  return rare_->timers->every(delay, [this, mailbox = mailbox_, call = std::move(call)] {
    if (call.generation == mailbox->generation()) run(call);
  });
}

}  // namespace iskra::detail
