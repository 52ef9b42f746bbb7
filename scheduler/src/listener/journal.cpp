#include "listener/journal.hpp"

#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

namespace iskra::scheduling {
namespace {

constexpr std::size_t page_bytes = 60 << 10;

}  // namespace

class Journal::Feed final : public detail::EventFeed {
 public:
  Feed(std::shared_ptr<Journal> journal, std::size_t limit_bytes)
      : journal_(std::move(journal)), limit_bytes_(limit_bytes) {
    const std::lock_guard lock(journal_->mutex_);
    journal_->turn_page();
    journal_->feeds_.push_back(this);
  }

  ~Feed() override {
    const std::lock_guard lock(journal_->mutex_);
    std::erase(journal_->feeds_, this);
  }

  Future<void> arrival() override {
    std::optional<Promise<void>> promise(std::in_place);
    Future<void> arrived = promise->future();
    const std::lock_guard lock(journal_->mutex_);
    if (std::exchange(is_woken_, false) || !pages_.empty() || !journal_->open_page_.empty())
      return ready_future();
    sleeper_.swap(promise);
    journal_->has_sleepers_ = true;
    return arrived;
  }

  void wake() override {
    std::unique_lock lock(journal_->mutex_);
    std::optional<Promise<void>> sleeper = take_sleeper();
    is_woken_ = !sleeper;
    lock.unlock();
    if (sleeper) sleeper->set_value();
  }

  std::size_t waiting_bytes() const override {
    const std::lock_guard lock(journal_->mutex_);
    return bytes_ + journal_->open_page_.bytes();
  }

  void deliver(Listener& listener) override {
    std::unique_lock lock(journal_->mutex_);
    journal_->turn_page();
    mark_gap();
    for (std::size_t left = pages_.size(); left > 0; --left) {
      std::shared_ptr<const EventBatch> page = std::move(pages_.front());
      pages_.pop_front();
      bytes_ -= page->bytes();
      lock.unlock();
      page->deliver(listener);
      page.reset();
      lock.lock();
    }
  }

  // The rest needs the journal's mutex.

  std::optional<Promise<void>> take_sleeper() { return std::exchange(sleeper_, std::nullopt); }

  void receive(const std::shared_ptr<const EventBatch>& page) {
    if (bytes_ < limit_bytes_) {
      mark_gap();
      return push(page);
    }
    EventBatch kept = bytes_ / 2 < limit_bytes_ ? page->outline() : EventBatch();
    dropped_ += page->size() - kept.size();
    dropped_at_ = page->last_time();
    if (kept.empty()) return;
    mark_gap();
    push(std::make_shared<const EventBatch>(std::move(kept)));
  }

 private:
  void push(std::shared_ptr<const EventBatch> page) {
    bytes_ += page->bytes();
    pages_.push_back(std::move(page));
  }

  void mark_gap() {
    if (dropped_ == 0) return;
    auto gap = std::make_shared<EventBatch>();
    gap->add(dropped_at_, event::EventsDropped{std::exchange(dropped_, 0)});
    push(std::move(gap));
  }

  std::shared_ptr<Journal> journal_;
  std::size_t limit_bytes_;
  std::deque<std::shared_ptr<const EventBatch>> pages_;
  std::size_t bytes_ = 0;
  std::uint64_t dropped_ = 0;
  Instant dropped_at_;
  std::optional<Promise<void>> sleeper_;
  bool is_woken_ = false;
};

std::shared_ptr<detail::EventFeed> Journal::open_feed(std::size_t limit_bytes) {
  return std::make_shared<Feed>(shared_from_this(), limit_bytes);
}

void Journal::append(const EventBatch& events) {
  std::vector<Promise<void>> sleepers;
  {
    const std::lock_guard lock(mutex_);
    open_page_.append(events);
    if (open_page_.bytes() >= page_bytes) turn_page();
    if (!std::exchange(has_sleepers_, false)) return;
    for (Feed* feed : feeds_) {
      if (auto sleeper = feed->take_sleeper()) sleepers.push_back(std::move(*sleeper));
    }
  }
  for (Promise<void>& sleeper : sleepers) sleeper.set_value();
}

void Journal::turn_page() {
  if (open_page_.empty()) return;
  // A copy has no spare capacity, and the open page stays warm in the cache.
  const auto page = std::make_shared<const EventBatch>(open_page_);
  open_page_.clear();
  for (Feed* feed : feeds_) feed->receive(page);
}

}  // namespace iskra::scheduling
