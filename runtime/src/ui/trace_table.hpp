#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace iskra::detail::ui {

/// Reads the lines of `Trace::text` into the table from which the sequence diagram is drawn.
class TraceTable {
 public:
  /// False if it is no line of a trace. Throws ErrorKind::limit past what a trace can hold.
  bool add_line(std::string_view line);

  bool empty() const { return rows_.empty(); }
  std::string json() const;

 private:
  /// Numbers distinct texts. The empty one is 0.
  class Texts {
   public:
    Texts() { number(""); }
    std::uint32_t number(std::string_view text);
    const std::deque<std::string>& all() const { return texts_; }
    std::size_t bytes() const { return bytes_; }

   private:
    std::deque<std::string> texts_;
    std::unordered_map<std::string_view, std::uint32_t> numbers_;
    std::size_t bytes_ = 0;
  };

  struct Row {
    std::int64_t time = 0;
    std::uint8_t kind = 0;  // As TraceEvent's, and so is the fate.
    std::uint8_t fate = 0;
    std::uint32_t sender = 0;
    std::uint32_t receiver = 0;
    std::uint32_t type = 0;
    std::uint32_t text = 0;
  };

  bool read_remark(std::string_view line, Row& row);
  bool read_message(std::string_view line, Row& row);

  std::vector<Row> rows_;
  Texts parties_;
  Texts types_;
  Texts texts_;
  bool has_times_ = false;
  std::int64_t left_out_texts_ = 0;
};

}  // namespace iskra::detail::ui
