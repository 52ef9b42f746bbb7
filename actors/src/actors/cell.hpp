#pragma once

#include <iskra/actors/actor.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <string>

namespace iskra::detail {

class LoopCore;

struct ReleaseCell {
  void operator()(ActorCell* cell) const noexcept;
};

/// One counted reference.
using CellRef = std::unique_ptr<ActorCell, ReleaseCell>;

/// The life of one actor: it starts, handles messages and ends. Mailbox, reference count, scheduling and
/// monitors are CAF's, behind the pure virtual methods, so that one source file alone includes CAF.
class ActorCell {
 public:
  /// The cell does not run before `LoopCore::adopt`, though it accepts messages.
  static CellRef create(std::shared_ptr<LoopCore> loop, std::string name);

  static ActorCell& of(Actor& actor) noexcept { return *actor.cell_; }

  // Any thread.
  virtual void retain() noexcept = 0;
  virtual void release() noexcept = 0;
  CellRef share() noexcept {
    retain();
    return CellRef(this);
  }
  virtual bool enqueue(std::unique_ptr<Envelope> envelope) = 0;
  virtual void monitor(Promise<void> stopped) = 0;
  LoopCore& loop() const noexcept { return *loop_; }
  const std::string& name() const noexcept { return name_; }

  // The loop's thread.

  /// Handles up to `budget` messages. True if the loop must run the cell again without being asked.
  virtual bool run(std::size_t budget) = 0;

  /// Within a message that stands for several: runs one of them. False if the actor is stopping.
  bool run_handler(const UniqueFunction<void()>& handler) noexcept;

  /// Destroys the actor and its waiting messages, and tells the monitors. Idempotent.
  void end(bool call_on_stop) noexcept;

  void request_stop(std::exception_ptr reason) noexcept;
  void construct(const UniqueFunction<Actor*()>& constructor);
  Actor* actor() const noexcept { return actor_.get(); }

  /// Links in the loop's list of living actors.
  ActorCell* older = nullptr;
  ActorCell* newer = nullptr;

 protected:
  ActorCell(std::shared_ptr<LoopCore> loop, std::string name)
      : loop_(std::move(loop)), name_(std::move(name)) {}
  ~ActorCell() = default;

  /// The body of `run`.
  bool handle_messages(std::size_t budget);

  virtual std::unique_ptr<Envelope> take_message() = 0;
  /// Succeeds if the mailbox is empty. The next message then schedules the cell.
  virtual bool try_sleep() = 0;
  virtual void close_mailbox() noexcept = 0;
  virtual void notify_monitors() noexcept = 0;

  const std::exception_ptr& stop_reason() const noexcept { return stop_reason_; }

 private:
  template <class Handler>
  void guarded(const Handler& handler) noexcept;

  std::shared_ptr<LoopCore> loop_;
  std::string name_;
  std::unique_ptr<Actor> actor_;
  std::exception_ptr stop_reason_;
  bool started_ = false;
  bool stopping_ = false;
  bool ended_ = false;
};

inline void ReleaseCell::operator()(ActorCell* cell) const noexcept { cell->release(); }

}  // namespace iskra::detail
