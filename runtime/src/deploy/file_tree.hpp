#pragma once

#include <iskra/io/file_system.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Trees of files with what the file seam leaves out: links, and the right to execute. A simulated disk has
// neither.
namespace iskra::detail {

struct TreeEntry {
  enum class Kind : std::uint8_t { directory, file, program, link };

  bool has_content() const { return kind == Kind::file || kind == Kind::program; }

  std::string name;  ///< Relative to the tree's root; empty for the root itself.
  Kind kind = Kind::file;
  std::uint64_t size = 0;
  std::string target;  ///< Of a link.
};

/// `root`, which may be a file, and all below it, each directory before what it holds. A link is followed if
/// it is the root or, with `follows_links`, anywhere. Throws Error for a loop, or a tree that is too large.
std::vector<TreeEntry> list_tree(FileSystem& files, const std::string& root, bool follows_links);

/// The path of an entry.
std::string path_in(const std::string& root, std::string_view name);

/// Passes on the first `size` bytes of a file, and throws ErrorKind::io if it has fewer.
void read_in_pieces(FileSystem& files, const std::string& path, std::uint64_t size,
                    const std::function<void(std::string_view)>& write);

/// Writes a tree that others may read, and nothing outside it, whatever the entries say.
class TreeWriter {
 public:
  TreeWriter(FileSystem& files, std::string root) : files_(files), root_(std::move(root)) {}

  /// Returns the file to fill and close, if the entry has content. Throws ErrorKind::invalid_argument for a
  /// name that leads out of the tree.
  std::unique_ptr<WritableFile> add(const TreeEntry& entry);

  /// Adds an entry with the content of the file `source`.
  void copy(const TreeEntry& entry, const std::string& source);

  /// The path of a name, with the same check.
  std::string path_of(std::string_view name) const;

  /// Makes the links. They come last, so that nothing is written through one.
  void finish();

 private:
  void make_directory(const std::string& path);

  FileSystem& files_;
  std::string root_;
  std::vector<std::pair<std::string, std::string>> links_;
};

/// Unpacks a tar, zip or 7z archive, compressed or not. Throws Error, naming the archive.
void unpack_archive(FileSystem& files, const std::string& archive, const std::string& directory,
                    std::uint64_t most_bytes);

}  // namespace iskra::detail
