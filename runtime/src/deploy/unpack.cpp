#include <locale.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <exception>

#include "config/values.hpp"
#include "deploy/archive_library.hpp"
#include "deploy/file_tree.hpp"

namespace iskra::detail {
namespace {

constexpr std::size_t most_archive_entries = 1'000'000;

/// libarchive converts names to the thread's character set, and fails on most in that of "C".
class Utf8Names {
 public:
  Utf8Names() = default;
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() {
    uselocale(before_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before_ = uselocale(utf8_);
};

/// libarchive's reader over a file of the seam.
class ArchiveReader {
 public:
  explicit ArchiveReader(std::unique_ptr<ReadableFile> file) : file_(std::move(file)) {
    // Not all filters, since libarchive would run other programs for the rare ones.
    for (auto* support : {ISKRA_ARCHIVE(read_support_filter_gzip), ISKRA_ARCHIVE(read_support_filter_bzip2),
                          ISKRA_ARCHIVE(read_support_filter_xz), ISKRA_ARCHIVE(read_support_filter_zstd),
                          ISKRA_ARCHIVE(read_support_format_tar), ISKRA_ARCHIVE(read_support_format_zip),
                          ISKRA_ARCHIVE(read_support_format_7zip)}) {
      support(archive_.get());
    }
    ISKRA_ARCHIVE(read_set_read_callback)(archive_.get(), on_read);
    ISKRA_ARCHIVE(read_set_seek_callback)(archive_.get(), on_seek);
    ISKRA_ARCHIVE(read_set_callback_data)(archive_.get(), this);
    check(ISKRA_ARCHIVE(read_open1)(archive_.get()));
  }

  /// Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int result = ISKRA_ARCHIVE(read_next_header)(archive_.get(), &entry);
    if (result == ARCHIVE_EOF) return nullptr;
    if (result != ARCHIVE_WARN || ISKRA_ARCHIVE(entry_pathname)(entry) == nullptr) check(result);
    return entry;
  }

  /// Of the present entry. Empty at its end.
  std::string_view read() {
    const la_ssize_t length = ISKRA_ARCHIVE(read_data)(archive_.get(), output_.data(), output_.size());
    check(length);
    return {output_.data(), static_cast<std::size_t>(length)};
  }

 private:
  void check(la_ssize_t result) const {
    if (failure_) std::rethrow_exception(failure_);
    if (result >= 0) return;
    const char* why = ISKRA_ARCHIVE(error_string)(archive_.get());
    throw Error(ErrorKind::corrupt, why != nullptr ? one_line(why) : "it is damaged");
  }

  static la_ssize_t on_read(archive* /*archive*/, void* data, const void** piece) {
    auto& self = *static_cast<ArchiveReader*>(data);
    try {
      const std::size_t length = self.file_->read_at(self.offset_, self.input_);
      self.offset_ += length;
      *piece = self.input_.data();
      return static_cast<la_ssize_t>(length);
    } catch (...) {
      self.failure_ = std::current_exception();
      return -1;
    }
  }

  static la_int64_t on_seek(archive* /*archive*/, void* data, la_int64_t offset, int whence) {
    auto& self = *static_cast<ArchiveReader*>(data);
    const std::uint64_t origin = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? self.offset_ : self.size_);
    const auto position = static_cast<la_int64_t>(origin + static_cast<std::uint64_t>(offset));
    if (position < 0) return ARCHIVE_FATAL;
    self.offset_ = static_cast<std::uint64_t>(position);
    return position;
  }

  const Utf8Names names_;
  const std::unique_ptr<ReadableFile> file_;
  const std::uint64_t size_ = file_->size();
  std::uint64_t offset_ = 0;
  std::string input_ = std::string(1 << 20, '\0');
  std::string output_ = std::string(1 << 20, '\0');
  std::exception_ptr failure_;
  const std::unique_ptr<archive, int (*)(archive*)> archive_{ISKRA_ARCHIVE(read_new)(),
                                                             ISKRA_ARCHIVE(read_free)};
};

TreeEntry tree_entry_of(archive_entry* entry) {
  using enum TreeEntry::Kind;
  const char* name = ISKRA_ARCHIVE(entry_pathname)(entry);
  const char* target = ISKRA_ARCHIVE(entry_symlink)(entry);
  if (name == nullptr) throw Error(ErrorKind::corrupt, "an entry has no name");
  const mode_t mode = ISKRA_ARCHIVE(entry_mode)(entry);
  if (S_ISDIR(mode)) return {name, directory, 0, {}};
  if (S_ISLNK(mode) && target != nullptr) return {name, link, 0, target};
  if (!S_ISREG(mode) && ISKRA_ARCHIVE(entry_hardlink)(entry) == nullptr) {
    throw Error(ErrorKind::invalid_argument,
                concat("the entry ", quote(name), " is no file, directory or link"));
  }
  return {name, (mode & S_IXUSR) != 0 ? program : file, 0, {}};
}

void unpack_entries(FileSystem& files, ArchiveReader& reader, TreeWriter& tree, std::uint64_t most_bytes) {
  std::size_t entries = 0;
  auto budget = [left = most_bytes, most_bytes](std::uint64_t bytes) mutable {
    if (bytes > left) {
      throw Error(ErrorKind::limit,
                  concat("it holds more than ", most_bytes, " bytes (spark.iskra.archives.maxSize)"));
    }
    left -= bytes;
  };
  while (archive_entry* header = reader.next()) {
    if (++entries > most_archive_entries) {
      throw Error(ErrorKind::limit, concat("it has more than ", most_archive_entries, " entries"));
    }
    TreeEntry entry = tree_entry_of(header);
    if (const char* original = ISKRA_ARCHIVE(entry_hardlink)(header)) {
      const std::string source = tree.path_of(original);
      if (source == tree.path_of(entry.name)) continue;
      entry.size = files.open(source)->size();
      budget(entry.size);
      tree.copy(entry, source);
    } else if (const std::unique_ptr<WritableFile> file = tree.add(entry)) {
      for (std::string_view piece = reader.read(); !piece.empty(); piece = reader.read()) {
        budget(piece.size());
        file->append(piece);
      }
      file->close();
    }
  }
}

}  // namespace

void unpack_archive(FileSystem& files, const std::string& archive, const std::string& directory,
                    std::uint64_t most_bytes) {
  try {
    ArchiveReader reader(files.open(archive));
    TreeWriter tree(files, directory);
    tree.add({.kind = TreeEntry::Kind::directory});
    unpack_entries(files, reader, tree, most_bytes);
    tree.finish();
  } catch (const Error& error) {
    throw Error(error.kind(), concat("cannot unpack ", quote(archive), ": ", error.what()));
  }
}

}  // namespace iskra::detail
