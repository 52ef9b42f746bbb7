#include <iskra/base/error.hpp>
#include <iskra/base/random.hpp>
#include <iskra/codec/codec.hpp>

#include <doctest/doctest.h>

#include <bit>
#include <chrono>
#include <cmath>
#include <deque>
#include <forward_list>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <queue>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

using namespace iskra;
using namespace std::literals;

namespace {

enum class Colour : std::uint8_t { red, green };

struct Point {
  double x = 0;
  double y = 0;
  bool operator==(const Point&) const = default;
};

struct Padded {
  char letter = 0;
  std::int32_t number = 0;
  bool operator==(const Padded&) const = default;
};

struct Order {
  std::string name;
  std::optional<Point> place;
  std::vector<Padded> lines;
  std::variant<std::monostate, int, std::string> note;
  std::map<std::string, std::vector<bool>> flags;
  Colour colour = Colour::red;
  std::chrono::milliseconds wait{0};
  Bytes blob;
  bool operator==(const Order&) const = default;
};

struct Tree {
  std::vector<Tree> children;
  bool operator==(const Tree&) const = default;
};

template <int Version>
struct Named {
  static constexpr std::string_view type_name = "test.Named";
  static constexpr int type_version = Version;
  int number = 0;
};

class Secret {
 public:
  explicit Secret(std::string_view text = {}) : text_(text) {}
  std::string_view text() const { return text_; }
  bool operator==(const Secret&) const = default;

 private:
  std::string text_;
};

struct WithView {
  std::string_view text;
};

struct WithPointer {
  std::vector<const char*> texts;
};

Order sample_order() {
  return {"tea",         Point{1.5, -2}, {{'a', 1}, {'b', -1}}, "fragile"s, {{"k", {true, false}}},
          Colour::green, 250ms,          Bytes("\0\1"s)};
}

template <class T>
bool round_trips(const T& value) {
  const Bytes bytes = encode(value);
  return bytes.size() == encoded_size(value) && decode<T>(bytes.view()) == value;
}

template <class T>
bool is_corrupt(std::string_view bytes) {
  try {
    decode<T>(bytes);
    return false;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::corrupt;
  }
}

template <class T>
std::string key_bytes(const T& key) {
  std::string out(key_size(key), '?');
  encode_key_to(out.data(), key);
  return out;
}

}  // namespace

template <>
struct iskra::Codec<Secret> {
  static std::string_view save(const Secret& secret) { return secret.text(); }
  static Secret load(std::string_view text) { return Secret(text); }
};

static_assert(is_flat<Point> && is_flat<std::pair<long, double>> && is_flat<std::array<Point, 3>>);
static_assert(!is_flat<Padded> && !is_flat<bool> && !is_flat<std::tuple<int, int>>);
static_assert(!is_flat<std::pair<const long&, const long&>>);
static_assert(fixed_size<Padded> == 5 && fixed_size<std::monostate> == 1 && fixed_size<Order> == 0);
static_assert(!Encodable<int*> && !Encodable<WithPointer> && !Encodable<std::unique_ptr<int>>);
static_assert(!Encodable<WithView> && !Encodable<std::vector<std::string_view>> &&
              !Encodable<std::span<int>>);
static_assert(!Encodable<long double> && Encodable<Tree> && check_record<Order>());
static_assert(KeyType<std::set<int>> && !KeyType<std::pair<int, std::unordered_set<int>>>);
static_assert(is_borrowed<std::pair<int, std::tuple<std::string_view>>> && !is_borrowed<Secret>);
static_assert(std::is_same_v<Owned<std::pair<const std::string_view, int>>, std::pair<std::string, int>>);
static_assert(holds_heap<Order> && holds_heap<Secret> && !holds_heap<std::pair<std::string_view, Point>>);

TEST_CASE("the bytes are those that the format describes") {
  CHECK(encode(std::int32_t{-2}).view() == "\xfe\xff\xff\xff"sv);
  CHECK(encode(1.0).view() == "\0\0\0\0\0\0\xf0\x3f"sv);
  CHECK(encode(std::tuple{true, "ab"s, std::uint16_t{1}}).view() == "\1\2ab\1\0"sv);
  CHECK(encode(Padded{'x', 1}).view() == "x\1\0\0\0"sv);
  CHECK(encode(std::string(300, 'z')).view().substr(0, 3) == "\xac\x02z"sv);
  CHECK(encode(std::optional<char>{}).view() == "\0"sv);
  CHECK(encode(std::optional<char>{'q'}).view() == "\1q"sv);
  CHECK(encode(std::variant<int, char>{'q'}).view() == "\1q"sv);
  CHECK(encode(std::map<char, char>{{'k', 'v'}}).view() == "\1kv"sv);
  CHECK(encode(std::vector<std::monostate>(2)).view() == "\2\0\0"sv);
}

TEST_CASE("every kind of value comes back equal") {
  CHECK(round_trips(sample_order()));
  CHECK(round_trips(Order{}));
  CHECK(round_trips(Tree{{Tree{}, Tree{{Tree{}}}}}));
  CHECK(round_trips(std::vector<Secret>{Secret("a"), Secret("")}));
  CHECK(round_trips(std::array<std::string, 2>{"a", "b"}));
  CHECK(round_trips(std::vector<Point>{{1, 2}, {3, 4}}));
  CHECK(round_trips(std::tuple{std::deque{1, 2}, std::list{3, 4}, std::forward_list{5, 6}, u"wide"s}));
  CHECK(round_trips(std::pair{std::multiset{1, 1, 2}, std::unordered_map<int, bool>{{1, true}, {2, false}}}));
  CHECK(round_trips(std::chrono::system_clock::time_point(5s)));
  for (std::size_t size = 0; size < 200; ++size) {
    std::string text;
    while (text.size() < size) text += static_cast<char>(text.size() + 1);
    CHECK(round_trips(text));
  }

  std::priority_queue<int> queue;
  for (const int number : {2, 9, 4}) queue.push(number);
  CHECK(decode<std::priority_queue<int>>(encode(queue)).top() == 9);
}

TEST_CASE("decoding overwrites a value and keeps its memory") {
  std::vector<std::string> target{std::string(100, 'a'), "b", "c"};
  const char* memory = target[0].data();
  const Bytes bytes = encode(std::vector{"x"s, "y"s});
  Reader reader(bytes);
  decode_into(reader, target);
  CHECK(target == std::vector{"x"s, "y"s});
  CHECK(static_cast<const void*>(target[0].data()) == memory);

  Order order = sample_order();
  const Bytes blank = encode(Order{});
  Reader blank_reader(blank);
  decode_into(blank_reader, order);
  CHECK(order == Order{});
}

TEST_CASE("views and large Bytes point into the input") {
  const Bytes bytes = encode(std::pair{"word"s, 1});
  const void* start = bytes.view().data() + 1;
  CHECK(decode<std::pair<std::string_view, int>>(bytes).first.data() == start);
  CHECK(decode<std::pair<Bytes, int>>(bytes).first.view().data() == start);
  CHECK(decode<std::pair<Bytes, int>>(bytes.view()).first.view().data() != start);
}

TEST_CASE("equal keys are equal bytes") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK(key_bytes(Point{-0.0, -nan}) == key_bytes(Point{0.0, std::nan("7")}));
  CHECK(key_bytes(std::vector{-0.0F}) == key_bytes(std::vector{0.0F}));
  CHECK(key_bytes(sample_order()) == encode(sample_order()).view());
  CHECK(std::signbit(decode<double>(encode(-0.0))));
}

TEST_CASE("bad bytes are corrupt") {
  const Bytes whole = encode(sample_order());
  for (std::size_t size = 0; size < whole.size(); ++size)
    CHECK(is_corrupt<Order>(whole.view().substr(0, size)));
  CHECK(is_corrupt<char>("ab"));
  CHECK(is_corrupt<bool>("\2"));
  CHECK(is_corrupt<std::variant<char, bool>>("\2a"));
  CHECK(is_corrupt<std::set<char>>("\2aa"));
  CHECK(is_corrupt<std::string>("\x80\0"sv));
  CHECK(is_corrupt<std::string>("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x7f"));
  CHECK(is_corrupt<std::vector<std::monostate>>("\xff\xff\xff\xff\xff\xff\x7f"));
  CHECK(is_corrupt<Tree>(std::string(1'000'000, '\1') + '\0'));
  CHECK_FALSE(is_corrupt<Tree>(std::string(Reader::max_depth - 1, '\1') + '\0'));
}

TEST_CASE("a count alone earns no memory") {
  std::vector<std::optional<std::array<char, 4096>>> target;
  const std::string input = "\x80\x80\x01" + std::string(16384, '\2');
  Reader reader(input);
  CHECK_THROWS_AS(decode_into(reader, target), Error);
  CHECK(heap_bytes(target) < 5 * input.size());
}

TEST_CASE("damaged bytes are refused or decode to a value of the same size") {
  const Bytes whole = encode(sample_order());
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(whole.view());
    bytes[random.below(bytes.size())] = static_cast<char>(random());
    CHECK((is_corrupt<Order>(bytes) || encoded_size(decode<Order>(bytes)) == bytes.size()));
  }
}

TEST_CASE("heap_bytes counts what a value owns") {
  CHECK(heap_bytes("short"s) == 0);
  CHECK(heap_bytes(Secret(std::string(1000, 'a'))) >= 1000);
  const std::size_t nested = heap_bytes(std::optional(std::vector(10, std::string(1000, 'a'))));
  CHECK(nested >= 10 * (1000 + sizeof(std::string)));
  CHECK(nested < 11'000);
  CHECK(heap_bytes(std::map<int, int>{{1, 1}, {2, 2}}) >= 80);
}

TEST_CASE("a fingerprint follows structure, name and version") {
  // FNV-1a of "(f64,f64,)". Stored files depend on it.
  CHECK(fingerprint<Point>() == 0xab478384c968211a);
  CHECK(fingerprint<Point>() == fingerprint<std::pair<double, double>>());
  CHECK(fingerprint<std::string_view>() == fingerprint<std::string>());
  const std::set<std::uint64_t> prints{fingerprint<int>(),
                                       fingerprint<unsigned>(),
                                       fingerprint<float>(),
                                       fingerprint<Order>(),
                                       fingerprint<Tree>(),
                                       fingerprint<std::tuple<int>>(),
                                       fingerprint<Named<1>>(),
                                       fingerprint<Named<2>>(),
                                       fingerprint<std::chrono::seconds>(),
                                       fingerprint<std::chrono::milliseconds>()};
  CHECK(prints.size() == 10);
}

TEST_CASE("to_text gives one short line") {
  CHECK(
      to_text(sample_order()) ==
      R"({"tea", {1.5, -2}, [{"a", 1}, {"b", -1}], #2 "fragile", [{"k", [true, false]}], 1, 0.25s, <2 bytes>})");
  CHECK(to_text("a\n\x1b\"\xff"s) == R"("a\n\x1b\"\xff")");
  CHECK(to_text(std::vector<int>(100)).ends_with("0, ... 84 more]"));
}

TEST_CASE("fields_of ties the fields") {
  Point point{1, 2};
  std::get<1>(fields_of(point)) = 5;
  CHECK(point.y == 5);
}
