// Each misuse beside the form that its error recommends. MISUSE picks one; without it, the file compiles.
#include <iskra/iskra.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#ifndef MISUSE
#define MISUSE 0
#endif

namespace {

using Texts = iskra::Rdd<std::string>;

std::size_t length(const std::string& text) { return text.size(); }

#if MISUSE == 13
std::string_view tail(std::string text) { return text; }
#else
std::string_view tail(const std::string& text) { return text; }
#endif

struct Entry {
#if MISUSE == 8
  std::string_view name;
#elif MISUSE == 9
  const char* name;
#else
  std::string name;
#endif
};

}  // namespace

void captures(const Texts& texts, const int* pointer, int number, const std::string& word,
              const iskra::Broadcast<std::string>& shared) {
#if MISUSE == 1
  texts.map([pointer](const std::string&) { return *pointer; });
#elif MISUSE == 2
  texts.map([&number](const std::string&) { return number; });
#elif MISUSE == 3
  texts.filter([word](const std::string& text) { return text == word; });
#elif MISUSE == 4
  texts.filter([view = std::string_view(word)](const std::string& text) { return text == view; });
#elif MISUSE == 5
  texts.filter([shared](const std::string& text) { return text == *shared; });
#elif MISUSE == 6
  texts.map(length);
#elif MISUSE == 7
  texts.map([number](const std::string&) mutable { return ++number; });
#elif MISUSE == 16
  texts.reduce([&word](const std::string& x, const std::string& y) { return x + word + y; });
#elif MISUSE == 17
  texts.reduce([number](const std::string& x, const std::string&) mutable { return ++number > 0 ? x : ""; });
#elif MISUSE == 0
  const auto equals = [](const std::string& text, const std::string& other) { return text == other; };
  texts.map([number, copy = *pointer](const std::string&) { return number + copy; });
  texts.filter(equals, word).filter(equals, shared).map(iskra::fn<length>);
#endif
}

[[maybe_unused]] iskra::Generator<Entry> entries([[maybe_unused]] const std::string& text) {
#if MISUSE == 18
  co_yield Entry{text};
#else
  Entry entry;
  co_yield entry;
  co_yield std::ref(entry);
#endif
}

void records(const Texts& texts) {
#if MISUSE == 10
  texts.map([](const std::string& text) { return std::vector<std::string_view>{text}; });
#elif MISUSE == 11
  texts.flat_map([](const std::string& text) { return iskra::words(text + "!"); });
#elif MISUSE == 12
  texts.map([](std::string text) { return std::string_view(text); });
#elif MISUSE == 13
  texts.map(iskra::fn<tail>);
#elif MISUSE == 14
  texts.flat_map([](auto text) { return iskra::words(text); });
#elif MISUSE == 15
  texts.map([](int number) { return number; });
#elif MISUSE == 8 || MISUSE == 9
  texts.map([](const std::string&) { return Entry{}; });
#elif MISUSE == 0
  texts.map([](const std::string&) { return Entry{}; });
  texts.map(iskra::fn<tail>).flat_map([](auto text) { return iskra::words(text); });
#endif
}

void totals(const iskra::Rdd<double>& prices, const iskra::Rdd<long>& counts) {
  using Longs = std::vector<long>;
  const auto extend = [](Longs& all, const Longs& more) { all.insert(all.end(), more.begin(), more.end()); };
#if MISUSE == 19
  prices.aggregate(0, std::plus{}, std::plus{});
#elif MISUSE == 20
  counts.aggregate(0, std::plus{}, std::plus{});
#elif MISUSE == 21
  counts.aggregate(
      Longs(), [](Longs& all, long count) { return all.emplace_back(count); }, extend);
#elif MISUSE == 0
  prices.aggregate(0.0, std::plus{}, std::plus{});
  counts.aggregate(0L, std::plus{}, std::plus{});
  counts.aggregate(
      Longs(), [](Longs& all, long count) { all.emplace_back(count); }, extend);
#endif
}
