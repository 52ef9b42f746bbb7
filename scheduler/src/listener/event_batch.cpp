#include "listener/event_batch.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

namespace iskra::scheduling {
namespace {

enum class PackedKind : char { whole, task_start, task_success };

/// Calls `visit` for each number of a task, in the packed order.
template <class Task, class Visit>
void visit_numbers(Task& task, Visit& visit) {
  visit(task.id, task.stage, task.stage_attempt, task.kind, task.index, task.partition, task.attempt,
        task.locality, task.speculative);
}

template <class Metrics, class Visit>
void visit_metrics(Metrics& all, Visit& visit) {
  auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s] = all;
  visit(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s);
}

/// Seven bits a byte, since nearly all numbers are small.
class Packer {
 public:
  Packer(PackedKind kind, Instant time, const TaskInfo& task) {
    *end_++ = static_cast<char>(kind);
    std::memcpy(end_, &time, sizeof time);
    end_ += sizeof time;
    visit_numbers(task, *this);
    (*this)(time - task.launch_time, task.executor.size(), task.host.size());
  }

  template <class... Numbers>
  void operator()(Numbers... numbers) {
    char* end = end_;
    ((end = put(end, bits_of(numbers))), ...);
    end_ = end;
  }

  void finish(const TaskInfo& task, std::string& into) const {
    into.append(room_.data(), static_cast<std::size_t>(end_ - room_.data()));
    into += task.executor;
    into += task.host;
  }

 private:
  static std::uint64_t bits_of(Duration duration) { return static_cast<std::uint64_t>(duration.count()); }
  static std::uint64_t bits_of(auto number) { return static_cast<std::uint64_t>(number); }

  static char* put(char* end, std::uint64_t bits) {
    for (; bits >= 0x80; bits >>= 7) *end++ = static_cast<char>(bits | 0x80);
    *end++ = static_cast<char>(bits);
    return end;
  }

  std::array<char, 400> room_;  // Ten bytes for each of 32 numbers.
  char* end_ = room_.data();
};

class Unpacker {
 public:
  explicit Unpacker(const char* next) : next_(next) {}

  const char* next() const { return next_; }
  PackedKind kind() { return static_cast<PackedKind>(*next_++); }

  void task(Instant& time, TaskInfo& task, TaskMetrics* metrics) {
    std::memcpy(static_cast<void*>(&time), next_, sizeof time);
    next_ += sizeof time;
    visit_numbers(task, *this);
    Duration age{};
    std::size_t executor_size = 0;
    std::size_t host_size = 0;
    (*this)(age, executor_size, host_size);
    task.launch_time = time - age;
    if (metrics != nullptr) visit_metrics(*metrics, *this);
    text(task.executor, executor_size);
    text(task.host, host_size);
  }

  template <class... Numbers>
  void operator()(Numbers&... numbers) {
    ((numbers = static_cast<Numbers>(take())), ...);
  }

 private:
  std::int64_t take() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(*next_++);
      bits |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>(bits);
    }
  }

  void text(std::string& into, std::size_t size) {
    into.assign(next_, size);
    next_ += size;
  }

  const char* next_;
};

std::size_t weight_of(const StageInfo& stage) { return 200 + 150 * stage.rdds.size(); }

std::size_t weight_of(const ListenerEvent& event) {
  std::size_t bytes = 2 * sizeof event;
  if (const auto* end = std::get_if<event::TaskEnd>(&event.what)) {
    if (const auto* thrown = std::get_if<ExceptionFailure>(&end->reason)) bytes += thrown->description.size();
    if (const auto* lost = std::get_if<ExecutorLostFailure>(&end->reason)) bytes += lost->message.size();
  } else if (const auto* job = std::get_if<event::JobStart>(&event.what)) {
    for (const StageInfo& stage : job->stages) bytes += weight_of(stage);
  } else if (const auto* submitted = std::get_if<event::StageSubmitted>(&event.what)) {
    bytes += weight_of(submitted->stage);
  } else if (const auto* completed = std::get_if<event::StageCompleted>(&event.what)) {
    bytes += weight_of(completed->stage);
  } else if (const auto* recovery = std::get_if<event::Recovery>(&event.what)) {
    bytes += recovery->detail.size();
  } else if (const auto* updated = std::get_if<event::ActorsUpdated>(&event.what)) {
    bytes += 2 * sizeof(ActorInfo) * updated->actors.size();
  }
  return bytes;
}

template <class... Kinds>
bool is_one_of(const ListenerEvent& event) {
  return (std::holds_alternative<Kinds>(event.what) || ...);
}

}  // namespace

void EventBatch::add(Instant time, const event::TaskStart& start) {
  Packer(PackedKind::task_start, time, start.task).finish(start.task, packed_);
  last_time_ = time;
  ++size_;
}

void EventBatch::add(Instant time, event::TaskEnd end) {
  if (!std::holds_alternative<TaskSuccess>(end.reason)) return add(ListenerEvent{time, std::move(end)});
  Packer packer(PackedKind::task_success, time, end.task);
  visit_metrics(end.metrics, packer);
  packer.finish(end.task, packed_);
  last_time_ = time;
  ++size_;
}

void EventBatch::add(ListenerEvent event) {
  add_whole(std::make_shared<const ListenerEvent>(std::move(event)));
}

void EventBatch::add_whole(std::shared_ptr<const ListenerEvent> event) {
  packed_ += static_cast<char>(PackedKind::whole);
  whole_bytes_ += weight_of(*event);
  last_time_ = event->time;
  whole_.push_back(std::move(event));
  ++size_;
}

void EventBatch::append(const EventBatch& later) {
  packed_ += later.packed_;
  whole_.insert(whole_.end(), later.whole_.begin(), later.whole_.end());
  whole_bytes_ += later.whole_bytes_;
  size_ += later.size_;
  last_time_ = later.last_time_;
}

void EventBatch::clear() {
  packed_.clear();
  whole_.clear();
  whole_bytes_ = 0;
  size_ = 0;
}

EventBatch EventBatch::outline() const {
  EventBatch kept;
  for (const auto& each : whole_) {
    if (!is_one_of<event::TaskStart, event::TaskGettingResult, event::TaskEnd, event::BlockUpdated,
                   event::Recovery>(*each)) {
      kept.add_whole(each);
    }
  }
  return kept;
}

void EventBatch::deliver(Listener& listener) const {
  ListenerEvent started{{}, event::TaskStart{}};
  ListenerEvent ended{{}, event::TaskEnd{}};
  auto& start = std::get<event::TaskStart>(started.what);
  auto& end = std::get<event::TaskEnd>(ended.what);
  auto whole = whole_.begin();
  for (Unpacker unpacker(packed_.data()); unpacker.next() != packed_.data() + packed_.size();) {
    switch (unpacker.kind()) {
      case PackedKind::whole:
        listener.on_event(**whole++);
        break;
      case PackedKind::task_start:
        unpacker.task(started.time, start.task, nullptr);
        listener.on_event(started);
        break;
      case PackedKind::task_success:
        unpacker.task(ended.time, end.task, &end.metrics);
        listener.on_event(ended);
        break;
    }
  }
}

}  // namespace iskra::scheduling
