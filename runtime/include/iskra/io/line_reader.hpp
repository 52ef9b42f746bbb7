#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "iskra/io/input_files.hpp"

namespace iskra {

namespace detail {
class ByteSource;
}

/// The lines of a split, for one thread. LF, CRLF and a lone CR each end a line. A split that does not start
/// its file drops its first line, and each reads the lines that start up to its end, so a file's splits give
/// every line once.
///
/// Throws an Error that names the file: `corrupt` for a damaged one, `limit` for a line over
/// `max_line_bytes`.
class LineReader {
 public:
  /// This many bytes may be read past the end of any line.
  static constexpr std::size_t padding = 64;
  static constexpr std::size_t max_lines = 512;

  /// `files` must outlive the reader.
  LineReader(FileSystem& files, FileSplit split, std::size_t max_line_bytes);
  /// The lines of all that `source` gives. `name` stands for a path in errors.
  LineReader(std::unique_ptr<detail::ByteSource> source, std::string name, std::size_t max_line_bytes);
  ~LineReader();

  /// Up to `max_lines` lines, without their ends and valid until the next call. Empty when there are no more.
  std::span<std::string_view> next();

  /// A line of the current batch with the end that followed it, if any did.
  static std::string_view with_end(std::string_view line);

  /// How many of the file's lines precede the split's. It reads them, but stops once it has counted `enough`.
  std::uint64_t lines_before(std::uint64_t enough = ~std::uint64_t{0}) const;

  const FileSplit& split() const { return split_; }

 private:
  std::size_t scan();
  std::span<std::string_view> own_lines(std::size_t count);
  void refill();
  [[noreturn]] void refuse_long_line(std::uint64_t index) const;

  FileSystem* files_ = nullptr;
  FileSplit split_;
  std::size_t max_line_bytes_;
  std::unique_ptr<detail::ByteSource> source_;
  std::vector<std::string_view> lines_;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_;
  std::size_t start_ = 0;    ///< Of the line not yet ended.
  std::size_t scanned_ = 0;  ///< No line ends between `start_` and here.
  std::size_t filled_ = 0;
  std::uint64_t discarded_ = 0;  ///< The bytes before the buffer's first.
  std::uint64_t lines_given_ = 0;
  bool drops_line_ = false;
  bool is_drained_ = false;
};

}  // namespace iskra
