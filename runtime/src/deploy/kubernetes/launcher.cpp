#include "deploy/kubernetes/launcher.hpp"

#include <iskra/base/log.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "deploy/kubernetes/executor_pods.hpp"
#include "deploy/kubernetes/waiting.hpp"
#include "deploy/kubernetes/watch.hpp"

namespace iskra::detail::kubernetes {
namespace {

using namespace std::chrono_literals;

/// Calls to the API server block, so the allocator and the watch only leave notes for a thread that makes
/// them.
class PodLauncher final : public ExecutorLauncher {
 public:
  PodLauncher(Api api, Shipment& shipment) : api_(std::move(api)), shipment_(shipment) {}

  void start(const LauncherContext& context) override {
    conf_ = without_api_credentials(context.conf);
    application_ = {conf_.get("spark.app.id"), conf_.find("spark.app.name").value_or("")};
    const LauncherContext for_pods{conf_,          context.node,   context.env,
                                   context.driver, context.ui_url, context.events};
    owner_ = std::make_unique<ExecutorOwner>(conf_, api_, application_, shipment_,
                                             shipment_.executor_launch_file(for_pods));
    pods_ = std::make_unique<ExecutorPods>(conf_, *owner_, context.events);
    const Interruption interruption;
    const Api starting = api_.until(interruption.token());
    watch_ = std::make_unique<PodWatch>(starting, application_.selector(Role::executor),
                                        watch_handlers(context.events));
    owner_->maintain(starting);
    worker_ = std::jthread([this](const std::stop_token& stop) {
      const Api api = api_.until(stop);
      while (read_notes(stop)) pods_->advance(api);
    });
  }

  void launch(const std::string& executor) override {
    leave_note([this, executor] { pods_->launch(executor); });
  }

  void kill(const std::string& executor) override {
    leave_note([this, executor] { pods_->kill(executor); });
  }

  void place(const ExecutorPlacement& placement) override {
    leave_note([this, placement] { pods_->place(placement); });
  }

  void stop() override {
    worker_ = {};
    if (!pods_) return;
    const Api api = api_.impatient();
    try {
      // A Pod that is Pending on a node may have run already.
      pods_->delete_all(api, application_, "spec.nodeName=");
      const auto deadline = std::chrono::steady_clock::now() + 15s;
      while (!pods_->have_all_ended() && std::chrono::steady_clock::now() < deadline) read_notes({});
      if (!pods_->have_all_ended()) pods_->delete_all(api, application_, "status.phase=Pending");
    } catch (const Error& error) {
      log_debug(error.what());
    }
    watch_.reset();
    try {
      owner_->release(api);
    } catch (const Error& error) {
      log_warning("Kubernetes will remove the executors' Pods once their Job has lapsed, since the driver ",
                  error.what());
    }
    pods_.reset();
  }

 private:
  using Note = std::function<void()>;

  PodWatch::Handlers watch_handlers(const std::shared_ptr<LauncherEvents>& events) {
    return {.changed =
                [this](const json::value& pod, bool is_gone) {
                  leave_note([this, pod, is_gone] { pods_->observe(pod, is_gone); });
                },
            .listed =
                [this](const json::array& pods, Instant asked_at) {
                  leave_note([this, pods, asked_at] { pods_->observe_all(pods, asked_at); });
                },
            .refused = [events](const std::string& cause) { events->failed(cause); }};
  }

  /// A Pod changes a few times in its life and each call is bounded, so notes cannot pile up.
  void leave_note(Note note) {
    const std::lock_guard lock(mutex_);
    notes_.push_back(std::move(note));
    has_notes_.notify_one();
  }

  /// Waits a little for some. False once `stop` is requested.
  bool read_notes(const std::stop_token& stop) {
    std::vector<Note> notes;
    {
      std::unique_lock lock(mutex_);
      has_notes_.wait_for(lock, stop, 250ms, [this] { return !notes_.empty(); });
      notes.swap(notes_);
    }
    for (const Note& note : notes) note();
    return !stop.stop_requested();
  }

  const Api api_;
  Shipment& shipment_;
  Conf conf_;
  Application application_;
  std::mutex mutex_;
  std::condition_variable_any has_notes_;
  std::vector<Note> notes_;
  std::unique_ptr<ExecutorOwner> owner_;
  std::unique_ptr<ExecutorPods> pods_;
  std::unique_ptr<PodWatch> watch_;
  std::jthread worker_;
};

}  // namespace

std::shared_ptr<ExecutorLauncher> make_pod_launcher(Api api, Shipment& shipment) {
  return std::make_shared<PodLauncher>(std::move(api), shipment);
}

}  // namespace iskra::detail::kubernetes
