#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/scheduler/settings.hpp>

#include <expat.h>
#include <strings.h>

#include <charconv>
#include <cstddef>
#include <memory>
#include <new>
#include <set>

namespace iskra {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{16} << 20;
constexpr std::size_t max_depth = 32;

std::string trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(blanks) + 1 - first));
}

class PoolFileReader {
 public:
  explicit PoolFileReader(const std::string& path) : path_(path) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) { reader(self).open(name, attributes); },
        [](void* self, const char* name) { reader(self).close(name); });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int length) {
      reader(self).text_.append(text, static_cast<std::size_t>(length));
    });
  }

  std::vector<PoolSettings> read(std::string_view text) {
    if (text.size() > max_file_bytes) {
      throw Error(ErrorKind::limit, concat("the pool file ", path_, " is over ", max_file_bytes, " bytes"));
    }
    if (XML_Parse(parser_.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK) {
      if (error_.empty()) error_ = where() + XML_ErrorString(XML_GetErrorCode(parser_.get()));
      throw Error(ErrorKind::invalid_argument, "bad pool file " + error_);
    }
    return std::move(open_pools_.front().pools);
  }

 private:
  static PoolFileReader& reader(void* self) { return *static_cast<PoolFileReader*>(self); }

  std::string where() const {
    return concat(path_, ", line ", XML_GetCurrentLineNumber(parser_.get()), ": ");
  }

  // Exceptions must not pass through the C library.
  void refuse(const std::string& why) {
    if (error_.empty()) error_ = where() + why;
    XML_StopParser(parser_.get(), XML_FALSE);
  }

  void open(std::string_view element, const char** attributes) {
    text_.clear();
    if (++depth_ == 1 && element != "allocations")
      return refuse("the outermost element must be <allocations>");
    if (depth_ > max_depth) return refuse(concat("elements are nested more than ", max_depth, " deep"));
    if (element != "pool") return;
    PoolSettings& pool = open_pools_.emplace_back();
    for (; *attributes != nullptr; attributes += 2) {
      if (std::string_view(attributes[0]) == "name") pool.name = attributes[1];
    }
    if (pool.name.empty()) return refuse("a <pool> needs a name");
    if (!names_.insert(pool.name).second) refuse("there are two pools named " + pool.name);
  }

  void close(std::string_view element) {
    --depth_;
    if (!error_.empty() || open_pools_.size() == 1) return;
    PoolSettings& pool = open_pools_.back();
    const std::string value = trimmed(text_);
    bool is_good = true;
    if (element == "pool") {
      open_pools_[open_pools_.size() - 2].pools.push_back(std::move(pool));
      return open_pools_.pop_back();
    }
    if (element == "schedulingMode") {
      const bool is_fair = strcasecmp(value.c_str(), "fair") == 0;
      pool.mode = is_fair ? SchedulingMode::fair : SchedulingMode::fifo;
      is_good = is_fair || strcasecmp(value.c_str(), "fifo") == 0;
    } else if (element == "minShare") {
      is_good = read_number(value, 0, pool.min_share);
    } else if (element == "weight") {
      is_good = read_number(value, 1, pool.weight);
    } else {
      log_warning(where(), "<", element, "> means nothing in a pool");
    }
    if (!is_good)
      log_warning(where(), "pool ", pool.name, " has a bad ", element, " \"", value,
                  "\", so it takes the default");
  }

  static bool read_number(const std::string& text, int least, int& field) {
    int number = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc() || stop != end || number < least) return false;
    field = number;
    return true;
  }

  const std::string& path_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate(nullptr), XML_ParserFree};
  std::vector<PoolSettings> open_pools_ = std::vector<PoolSettings>(1);  // The first stands for the file.
  std::set<std::string> names_;
  std::size_t depth_ = 0;
  std::string text_;
  std::string error_;
};

}  // namespace

std::vector<PoolSettings> parse_pool_file(std::string_view text, const std::string& path) {
  return PoolFileReader(path).read(text);
}

}  // namespace iskra
