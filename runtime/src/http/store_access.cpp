#include "http/store_access.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>
#include <iskra/executor/task_context.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include "io/stores.hpp"

namespace iskra::detail::http {
namespace {

constexpr std::uint64_t first_window_bytes = 64 << 10;
constexpr std::uint64_t largest_window_bytes = 64 << 20;
constexpr std::uint64_t longest_skip_bytes = 256 << 10;
constexpr std::uint64_t overrun_bytes = 256 << 10;  // A split's reader finishes its last line.
constexpr int longest_pause_factor = 25;

void check_task_is_wanted() {
  if (const TaskContext* task = TaskContext::find()) task->check_cancelled();
}

Options store_options(const Conf& conf, const HadoopConf& hadoop) {
  const Duration timeout = conf.get_duration("spark.iskra.store.timeout");
  Options options{.ca_pem = store_authorities(conf, hadoop), .idle_timeout = timeout};
  options.connect_timeout = std::min(options.connect_timeout, timeout);
  return options;
}

class RangedFile final : public ReadableFile {
 public:
  RangedFile(const FileStatus& file, std::uint64_t expected_end, RetryPolicy policy, RangeOpener opener)
      : path_(file.path),
        size_(file.size),
        expected_end_(expected_end),
        policy_(policy),
        opener_(std::move(opener)) {}

  std::uint64_t size() const override { return size_; }

  std::size_t read_at(std::uint64_t offset, std::span<char> into) const override {
    if (offset >= size_) return 0;
    into = into.first(std::min<std::uint64_t>(into.size(), size_ - offset));
    const std::lock_guard lock(mutex_);
    Backoff backoff(policy_);
    for (std::size_t filled = 0; filled < into.size();) {
      const auto at = offset + filled;
      const auto rest = into.subspan(filled);
      if (!range_ || at < position_ || at >= range_end_ || at - position_ > longest_skip_bytes) {
        open_range(at, rest.size());
      }
      try {
        // Bytes before `at` are passed over through the caller's buffer.
        const bool skips = position_ < at;
        const auto count = receive(rest, skips ? at : range_end_);
        if (!skips) filled += count;
      } catch (const Error& error) {
        range_.reset();
        const auto failure = concat("cannot read ", path_, ": ", error.what());
        if (!is_broken_connection(error) || !backoff.pause(failure)) throw Error(error.kind(), failure);
        check_task_is_wanted();
      }
    }
    return into.size();
  }

 private:
  /// Past the expected end, or after a jump, a range starts small and grows while reading goes on in order.
  void open_range(std::uint64_t offset, std::uint64_t wanted) const {
    range_.reset();
    window_ = offset == range_end_ ? std::min(4 * window_, largest_window_bytes) : first_window_bytes;
    const auto expected = offset < expected_end_ ? expected_end_ + overrun_bytes : 0;
    const auto end = std::min(size_, std::max(offset + wanted + window_, expected));
    range_ = opener_(offset, end - offset);
    position_ = offset;
    range_end_ = end;
  }

  std::size_t receive(std::span<char> into, std::uint64_t up_to) const {
    const auto count = range_->read(into.first(std::min<std::uint64_t>(into.size(), up_to - position_)));
    if (count == 0) {
      throw Error(ErrorKind::unreachable,
                  concat("the server stopped at byte ", position_, " of the ", size_, " that were listed"));
    }
    position_ += count;
    if (position_ == range_end_) range_.reset();
    return count;
  }

  const std::string path_;
  const std::uint64_t size_;
  const std::uint64_t expected_end_;
  const RetryPolicy policy_;
  const RangeOpener opener_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Exchange> range_;
  mutable std::uint64_t position_ = 0;
  mutable std::uint64_t range_end_ = 0;
  mutable std::uint64_t window_ = first_window_bytes;
};

}  // namespace

StoreAccess::StoreAccess(const Conf& conf, const HadoopConf& hadoop) : client(store_options(conf, hadoop)) {
  policy.attempts = static_cast<int>(conf.get_int("spark.iskra.store.attempts"));
  policy.first_pause =
      std::min<Duration>(conf.get_duration("spark.iskra.store.retryWait"), std::chrono::hours(1));
  policy.longest_pause = longest_pause_factor * policy.first_pause;
}

Response StoreAccess::retry(std::string_view what, const std::function<Response()>& attempt,
                            const std::function<bool(const Response&)>& should_retry) const {
  bool is_first = true;
  const auto named_attempt = [&] {
    if (!std::exchange(is_first, false)) check_task_is_wanted();
    try {
      return attempt();
    } catch (const Error& error) {
      throw Error(error.kind(), concat("cannot ", what, ": ", error.what()));
    }
  };
  return http::retry(policy, named_attempt, should_retry);
}

std::unique_ptr<ReadableFile> open_by_ranges(const FileStatus& file, std::uint64_t expected_end,
                                             RetryPolicy policy, RangeOpener opener) {
  return std::make_unique<RangedFile>(file, expected_end, policy, std::move(opener));
}

void refuse_replaced_file(std::string_view path) {
  throw Error(ErrorKind::corrupt, concat(path, " was replaced after it had been listed"));
}

}  // namespace iskra::detail::http
