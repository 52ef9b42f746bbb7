#include "env/ask_table.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <vector>

namespace iskra::detail {
namespace {

// Keeps `now + timeout` from overflowing when a caller means "never".
constexpr Duration longest_timeout = std::chrono::hours(24 * 365 * 100);

void report(const Question& question, const ReplyCallback& callback, const AskFailed& failure) {
  const std::string text = concat(name_of(*question.type), " to '", one_line(question.receiver.name()),
                                  "' failed: ", failure.cause);
  callback(nullptr, std::make_exception_ptr(Error(failure.kind, text)));
}

AskFailed shut_down() { return {ErrorKind::stopped, "the asker's RPC environment has shut down"}; }

}  // namespace

std::uint64_t AskTable::add(Question question, ReplyCallback callback) {
  std::unique_lock lock(mutex_);
  if (closed_) {
    lock.unlock();
    report(question, callback, shut_down());
    return 0;
  }
  const std::uint64_t id = ++last_id_;
  const Instant now = node_.now();
  const Instant deadline = now + std::clamp(question.timeout.duration, Duration::zero(), longest_timeout);
  const auto place = deadlines_.emplace_hint(deadlines_.end(), deadline, id);
  entries_.emplace_hint(entries_.end(), id, Entry{std::move(question), std::move(callback), place});
  if (deadline < armed_) arm(deadline, now);
  return id;
}

std::optional<Question> AskTable::find(std::uint64_t id, std::uint64_t link) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.question.link != link) return std::nullopt;
  return found->second.question;
}

AskTable::Entries::node_type AskTable::take(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  auto taken = entries_.extract(id);
  if (taken) deadlines_.erase(taken.mapped().deadline);
  return taken;
}

void AskTable::complete(std::uint64_t id, AnyMessage& reply) {
  const auto taken = take(id);
  if (!taken) return;
  const Entry& entry = taken.mapped();
  if (&reply.type() == entry.question.reply_type) {
    entry.callback(&reply, nullptr);
  } else if (&reply.type() == &MessageTypeOf<AskFailed>::value) {
    report(entry.question, entry.callback, reply.as<AskFailed>());
  } else {
    report(entry.question, entry.callback,
           {ErrorKind::refused, concat("the reply is ", name_of(reply.type()), ", but the asker expects ",
                                       name_of(*entry.question.reply_type))});
  }
}

void AskTable::fail(std::uint64_t id, const AskFailed& failure) {
  if (const auto taken = take(id)) report(taken.mapped().question, taken.mapped().callback, failure);
}

void AskTable::fail_link(std::uint64_t link, const AskFailed& failure) {
  std::vector<std::uint64_t> ids;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, entry] : entries_) {
      if (entry.question.link == link) ids.push_back(id);
    }
  }
  for (const std::uint64_t id : ids) fail(id, failure);
}

void AskTable::close() {
  Entries entries;
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    entries.swap(entries_);
    deadlines_.clear();
    timer_.cancel();
  }
  for (const auto& [id, entry] : entries) report(entry.question, entry.callback, shut_down());
}

// A reply leaves the timer as it is, so that a stream of quick asks sets it once per timeout, not per ask.
// It runs on the control loop, which no user's handler can hold up.
void AskTable::arm(Instant deadline, Instant now) {
  armed_ = deadline;
  timer_ = node_.control_loop().after(deadline - now, [weak = weak_from_this()] {
    if (const auto table = weak.lock()) table->expire();
  });
}

void AskTable::expire() {
  std::vector<std::pair<std::uint64_t, RpcTimeout>> due;
  {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    const Instant now = node_.now();
    auto next = deadlines_.begin();
    for (; next != deadlines_.end() && next->first <= now; ++next) {
      due.emplace_back(next->second, entries_.at(next->second).question.timeout);
    }
    armed_ = Instant::max();
    if (next != deadlines_.end()) arm(next->first, now);
  }
  for (const auto& [id, timeout] : due) {
    const std::string setting = timeout.key.empty() ? "" : concat(", the limit that ", timeout.key, " sets");
    fail(id, {ErrorKind::timeout, concat("no reply within ", timeout.duration, setting)});
  }
}

}  // namespace iskra::detail
