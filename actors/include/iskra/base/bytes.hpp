#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace iskra {

/// Immutable binary data. Copies share it, across threads too.
class Bytes {
 public:
  Bytes() = default;

  explicit Bytes(std::string data) {
    if (data.empty()) return;
    auto owner = std::make_shared<const std::string>(std::move(data));
    view_ = *owner;
    owner_ = std::move(owner);
  }

  /// Borrows `view` for as long as `owner` lives.
  Bytes(std::shared_ptr<const void> owner, std::string_view view) : owner_(std::move(owner)), view_(view) {}

  std::string_view view() const noexcept { return view_; }
  std::size_t size() const noexcept { return view_.size(); }
  bool empty() const noexcept { return view_.empty(); }
  Bytes slice(std::size_t offset, std::size_t length) const { return {owner_, view_.substr(offset, length)}; }

  friend bool operator==(const Bytes& left, const Bytes& right) noexcept { return left.view_ == right.view_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

}  // namespace iskra
