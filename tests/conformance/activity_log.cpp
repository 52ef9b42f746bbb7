#include "activity_log.hpp"

#include <iskra/context/context.hpp>

#include <algorithm>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>

namespace iskra::test {

class ActivityLog::Hearer final : public Listener {
 public:
  Activity take_after(JobId job) {
    std::unique_lock lock(mutex_);
    while (last_ended_ < job && !lost_events_) {
      const Future<void> news = news_.emplace().future();
      lock.unlock();
      news.wait("the listener");
      lock.lock();
    }
    if (std::exchange(lost_events_, false)) throw std::runtime_error("the listener missed events");
    return std::exchange(activity_, {});
  }

  void on_event(const ListenerEvent& event) override {
    const std::lock_guard lock(mutex_);
    if (const auto* submitted = std::get_if<event::StageSubmitted>(&event.what)) {
      if (submitted->stage.kind != TaskKind::result) activity_.map_stages.push_back(submitted->stage.tasks);
    } else if (const auto* ended = std::get_if<event::TaskEnd>(&event.what)) {
      activity_.tasks.push_back(ended->task);
      activity_.spilled_bytes += ended->metrics.disk_bytes_spilled;
    } else if (std::holds_alternative<event::JobStart>(event.what)) {
      ++activity_.jobs;
    } else if (const auto* end = std::get_if<event::JobEnd>(&event.what)) {
      last_ended_ = std::max(last_ended_, end->job);
    } else if (std::holds_alternative<event::EventsDropped>(event.what)) {
      lost_events_ = true;
    }
    if (news_) news_->set_value();
  }

 private:
  std::mutex mutex_;
  Activity activity_;
  JobId last_ended_ = -1;
  bool lost_events_ = false;
  std::optional<Promise<void>> news_;
};

ActivityLog::ActivityLog(Context& context) : context_(context), hearer_(std::make_shared<Hearer>()) {
  context.add_listener(hearer_);
}

Activity ActivityLog::take() {
  Activity activity = hearer_->take_after(context_.empty_rdd<int>().count_async().id());
  --activity.jobs;
  std::ranges::sort(activity.map_stages);
  return activity;
}

}  // namespace iskra::test
