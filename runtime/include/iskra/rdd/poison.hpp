#pragma once

#include <iskra/rdd/stream.hpp>

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace iskra::detail {

/// Lends copies of text, and overwrites them on release, so that a view kept too long shows at once.
class PoisonedText {
 public:
  /// Poisons the last batch's text, and points `views` at fresh copies.
  void replace(const std::vector<std::string_view*>& views);

 private:
  std::vector<char> current_;
  std::vector<char> released_;
};

template <class T>
void collect_views(T& record, std::vector<std::string_view*>& views) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    views.push_back(&record);
  } else if constexpr (is_borrowed<T>) {
    std::apply([&views](auto&... fields) { (collect_views(fields, views), ...); }, record);
  }
}

template <class T>
class PoisoningStream final : public Stream<T> {
 public:
  explicit PoisoningStream(StreamPtr<T> source) : source_(std::move(source)) {}

  std::span<T> next() override {
    const std::span<T> batch = source_->next();
    views_.clear();
    for (T& record : batch) collect_views(record, views_);
    text_.replace(views_);
    return batch;
  }

 private:
  StreamPtr<T> source_;
  std::vector<std::string_view*> views_;
  PoisonedText text_;
};

template <class T>
StreamPtr<T> poisoned_if([[maybe_unused]] bool poison, StreamPtr<T> stream) {
  if constexpr (is_borrowed<T>) {
    if (poison) return std::make_unique<PoisoningStream<T>>(std::move(stream));
  }
  return stream;
}

}  // namespace iskra::detail
