// Iskra's actors as CAF actors. They derive from monitorable_actor and resumable, not from event_based_actor:
// messages are typed at compile time and move-only, so CAF's behaviours, streams and request tables would
// cost a kilobyte an actor and go unused.

#include <caf/actor_config.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/detail/simple_actor_clock.hpp>
#include <caf/intrusive/drr_queue.hpp>
#include <caf/intrusive/fifo_inbox.hpp>
#include <caf/intrusive/singly_linked.hpp>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

#include <cstddef>
#include <memory>
#include <new>

#include "actors/cell.hpp"
#include "actors/loop_core.hpp"
#include "actors/sanitizers.hpp"

namespace iskra::detail {
namespace {

/// A mailbox's node. It sits in front of the envelope, in the same allocation.
struct alignas(std::max_align_t) Letter : caf::intrusive::singly_linked<Letter> {
  Envelope* envelope = nullptr;

  static Letter* of(void* envelope) noexcept { return static_cast<Letter*>(envelope) - 1; }
};

struct MailboxPolicy {
  struct Discard {
    void operator()(Letter* letter) const noexcept { delete letter->envelope; }
  };

  using mapped_type = Letter;
  using task_size_type = std::size_t;
  using deficit_type = std::size_t;
  using deleter_type = Discard;
  using unique_pointer = std::unique_ptr<Letter, Discard>;
  using queue_type = caf::intrusive::drr_queue<MailboxPolicy>;

  static task_size_type task_size(const Letter& /*letter*/) noexcept { return 1; }
};

class CafCell final : public caf::monitorable_actor, public caf::resumable, public ActorCell {
 public:
  CafCell(caf::actor_config& config, std::shared_ptr<LoopCore> loop, std::string name)
      : monitorable_actor(config), ActorCell(std::move(loop), std::move(name)), mailbox_(MailboxPolicy{}) {}

  void retain() noexcept override { caf::intrusive_ptr_add_ref(ctrl()); }

  void release() noexcept override {
#ifdef ISKRA_TSAN
    // The count drops inside the CAF library, where ThreadSanitizer cannot see it.
    __tsan_release(this);
#endif
    caf::intrusive_ptr_release(ctrl());
  }

  void on_destroy() override {
#ifdef ISKRA_TSAN
    __tsan_acquire(this);
#endif
  }

  bool enqueue(std::unique_ptr<Envelope> envelope) override {
    Letter* letter = Letter::of(dynamic_cast<void*>(envelope.get()));
    letter->envelope = envelope.release();
    const auto result = mailbox_.push_back(letter);
    if (result == caf::intrusive::inbox_result::unblocked_reader) home_system().scheduler().enqueue(this);
    return result != caf::intrusive::inbox_result::queue_closed;
  }

  void monitor(Promise<void> stopped) override {
    attach_functor([this, stopped = std::move(stopped)](const caf::error& /*reason*/) mutable {
      stop_reason() ? stopped.set_error(stop_reason()) : stopped.set_value();
    });
  }

  bool run(std::size_t budget) override { return resume(nullptr, budget) == resume_later; }

  resume_result resume(caf::execution_unit* /*unit*/, std::size_t budget) override {
    return handle_messages(budget) ? resume_later : awaiting_message;
  }

  /// Untyped CAF messages are not part of any Iskra actor's interface.
  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* /*unit*/) override { bounce(element); }
  using monitorable_actor::enqueue;

  void intrusive_ptr_add_ref_impl() override { retain(); }
  void intrusive_ptr_release_impl() override { release(); }

 private:
  std::unique_ptr<Envelope> take_message() override {
    auto& queue = mailbox_.queue();
    if (queue.empty() && !mailbox_.fetch_more()) return nullptr;
    queue.inc_deficit(1);
    return std::unique_ptr<Envelope>(queue.next().release()->envelope);
  }

  bool try_sleep() override { return mailbox_.try_block(); }

  void close_mailbox() noexcept override {
    mailbox_.close();
    mailbox_.queue().clear();
  }

  void notify_monitors() noexcept override { cleanup(caf::error{}, nullptr); }

  caf::intrusive::fifo_inbox<MailboxPolicy> mailbox_;
};

/// CAF's scheduler, replaced by one that has no threads and hands each actor to the loop it is bound to.
class Coordinator final : public caf::scheduler::abstract_coordinator {
 public:
  using abstract_coordinator::abstract_coordinator;

  void enqueue(caf::resumable* job) override {
    // CAF's own two actors start lazily and never get a message, so every job is a cell.
    auto& cell = *static_cast<CafCell*>(job);
    cell.loop().schedule(cell);
  }

  void start() override {}
  void stop() override {}
  caf::actor_clock& clock() noexcept override { return unused_clock_; }

 private:
  caf::detail::simple_actor_clock unused_clock_;
};

struct System {
  static caf::actor_system_config& with_coordinator(caf::actor_system_config& config) {
    config.module_factories.emplace_back([](caf::actor_system& system) { return new Coordinator(system); });
    return config;
  }

  caf::actor_system_config config;
  caf::actor_system actors{with_coordinator(config)};
};

/// All loops and simulations of a process share it, since it holds nothing but a counter of actor ids.
/// It is never destroyed: references may outlive `main`.
caf::actor_system& actor_system() {
  static auto* const system = new System;
  return system->actors;
}

}  // namespace

void* Envelope::operator new(std::size_t size) {
  auto* letter = ::new (::operator new(sizeof(Letter) + size)) Letter;
  return letter + 1;
}

void Envelope::operator delete(void* envelope) noexcept { ::operator delete(Letter::of(envelope)); }

CellRef ActorCell::create(std::shared_ptr<LoopCore> loop, std::string name) {
  caf::actor_system& system = actor_system();
  caf::actor_config config;
  auto handle = caf::make_actor<CafCell, caf::strong_actor_ptr>(
      system.next_actor_id(), system.node(), &system, config, std::move(loop), std::move(name));
  return CellRef(static_cast<CafCell*>(handle.release()->get()));
}

}  // namespace iskra::detail
