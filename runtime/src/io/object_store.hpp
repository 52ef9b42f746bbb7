#pragma once

#include <iskra/io/file_system.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// Bytes that a store holds for a path, and shows there only once they are published.
struct Upload {
  std::string path;
  std::string id;
};

/// An upload being written. It is discarded with this object, unless it was kept.
class UploadFile : public WritableFile {
 public:
  /// After `close`: one line of text that `publish` takes, in any process.
  virtual std::string ticket() const = 0;
  virtual void keep() noexcept = 0;
  /// If the request that began it was repeated, all other uploads to its path: the lost answer's is one.
  virtual std::vector<Upload> possible_twins() = 0;
};

/// What a store without an atomic rename offers instead. Thread-safe.
///
/// A writer can be shut out for certain: it begins its upload and then looks for a marker file, while whoever
/// shuts it out removes the marker and then discards the uploads.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// It is listed by the time this returns.
  virtual std::unique_ptr<UploadFile> begin_upload(const std::string& path) = 0;

  /// Replaces the file in one step. It may be repeated. Throws `not_found` if the upload was discarded.
  virtual void publish(const std::string& path, const std::string& ticket) = 0;

  /// Those at any depth below `directory` that are neither published nor discarded.
  virtual std::vector<Upload> uploads(const std::string& directory) = 0;
  virtual std::vector<Upload> uploads_to(const std::string& path) = 0;
  /// False on a server such as MinIO, where `uploads` finds nothing and only `uploads_to` works. To find out,
  /// it may begin and discard an upload to `scratch`.
  virtual bool lists_uploads_by_directory(const std::string& scratch) = 0;
  virtual void discard(const std::vector<Upload>& uploads) = 0;

  /// In few requests. Those that do not exist are passed over.
  virtual void remove_files(const std::vector<std::string>& paths) = 0;
};

/// A ticket starts with its upload's id.
inline std::string_view upload_id_of(std::string_view ticket) { return ticket.substr(0, ticket.find('\t')); }

}  // namespace iskra::detail
