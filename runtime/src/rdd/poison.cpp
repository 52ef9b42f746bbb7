#include <iskra/rdd/poison.hpp>

#include <algorithm>

namespace iskra::detail {

void PoisonedText::replace(const std::vector<std::string_view*>& views) {
  std::ranges::fill(current_, '\xdd');
  current_.swap(released_);
  std::size_t total = 0;
  for (const std::string_view* view : views) total += view->size();
  current_.assign(total, '\0');
  char* out = current_.data();
  for (std::string_view* view : views) {
    std::ranges::copy(*view, out);
    *view = {out, view->size()};
    out += view->size();
  }
}

}  // namespace iskra::detail
