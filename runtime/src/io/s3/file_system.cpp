#include "io/s3/file_system.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>

#include "config/values.hpp"
#include "io/overlap_requests.hpp"
#include "io/s3/answers.hpp"
#include "io/s3/limits.hpp"
#include "io/s3/listing.hpp"
#include "io/s3/uploads.hpp"

namespace iskra::detail::s3 {
namespace {

std::unique_ptr<http::Exchange> open_object_range(Bucket& bucket, const FileStatus& file,
                                                  std::uint64_t offset, std::uint64_t length) {
  const auto range = concat(offset, "-", offset + length - 1);
  Call call{"read " + file.path, "GET", Bucket::key_of(file.path), {}, {{"range", "bytes=" + range}}};
  if (!file.version.empty()) call.headers.emplace_back("if-match", concat('"', file.version, '"'));
  std::unique_ptr<http::Exchange> stream;
  const auto response = bucket.send(call, &stream);
  if (response.status == 412 || response.status == 416) http::refuse_replaced_file(file.path);
  require_success(call.what, response);
  const auto version = version_of(response.header("etag"));
  if (!file.version.empty() && !version.empty() && version != file.version)
    http::refuse_replaced_file(file.path);
  if (offset > 0 && !response.header("content-range").starts_with(concat("bytes ", range, "/"))) {
    throw Error(ErrorKind::io,
                concat("cannot ", call.what, ": the server ignores the range that was asked for"));
  }
  return stream;
}

bool fits_xml(std::string_view key) {
  return std::ranges::none_of(key, [](unsigned char letter) { return letter < ' '; });
}

class S3FileSystem final : public FileSystem, public ObjectStore {
 public:
  S3FileSystem(const StoreUrl& root, const Conf& conf, const HadoopConf& hadoop)
      : bucket_(std::make_shared<Bucket>(root, conf, hadoop)), page_keys_(bucket_->settings().page_keys()) {}

  std::string absolute(const std::string& path) override { return StoreUrl::parse(path).normalized().text(); }
  bool is_remote(const std::string&) override { return true; }
  ObjectStore* object_store(const std::string&) override { return this; }

  std::string download_url(const std::string& path, Duration lifetime) override {
    return bucket_->download_url(Bucket::key_of(path), std::chrono::ceil<std::chrono::seconds>(lifetime));
  }

  std::optional<FileStatus> status(const std::string& path) override {
    const auto key = Bucket::key_of(path);
    if (key.size() > max_key_bytes) return std::nullopt;
    auto file = object_at(path);
    // Some tools mark a directory with an empty object of its very name.
    if ((file && file->size > 0) || key.size() == max_key_bytes) return file;
    return holds_keys(Bucket::prefix_of(path)) || key.empty() ? FileStatus{path, 0, true} : std::move(file);
  }

  std::vector<FileStatus> list(const std::string& directory) override {
    const auto prefix = Bucket::prefix_of(directory);
    const auto own_path = bucket_->path_of(prefix);
    std::vector<FileStatus> entries;
    bool exists = prefix.empty();
    list_objects(*bucket_, prefix, Depth::one_level, page_keys_, [&](std::vector<FileStatus> page) {
      for (auto& entry : page) {
        exists = true;
        if (entry.path == own_path) continue;
        if (entry.is_directory && !entry.path.ends_with("//")) entry.path.pop_back();
        entries.push_back(std::move(entry));
      }
      return true;
    });
    if (!exists)
      throw Error(ErrorKind::not_found, concat("cannot list ", directory, ": there is no such directory"));
    std::ranges::sort(entries, {}, [](const FileStatus& entry) {
      return std::pair(std::string_view(entry.path), !entry.is_directory);
    });
    const auto is_marker_of = [](const FileStatus& kept, const FileStatus& next) {
      return kept.path == next.path && next.size == 0;
    };
    entries.erase(std::unique(entries.begin(), entries.end(), is_marker_of), entries.end());
    return entries;
  }

  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    const auto file = object_at(path);
    if (!file) throw Error(ErrorKind::not_found, concat("cannot open ", path, ": there is no such object"));
    return open_as_listed(*file, 0);
  }

  std::unique_ptr<ReadableFile> open_as_listed(const FileStatus& file, std::uint64_t expected_end) override {
    return http::open_by_ranges(file, expected_end, bucket_->policy(),
                                [bucket = bucket_, file](std::uint64_t offset, std::uint64_t length) {
                                  return open_object_range(*bucket, file, offset, length);
                                });
  }

  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return write_object(bucket_, object_key(path));
  }

  std::unique_ptr<WritableFile> open_to_append(const std::string& path) override {
    throw Error(ErrorKind::io, concat("cannot append to ", path, ": S3 stores only whole objects"));
  }

  bool create_directory(const std::string& path) override {
    if (status(path)) return false;
    Call call{"make the directory " + path,
              "PUT",
              Bucket::prefix_of(path),
              {},
              bucket_->settings().encryption_headers()};
    call.headers.emplace_back("if-none-match", "*");
    auto response = bucket_->send(call);
    if (response.status == 501) {  // The server has no conditional writes.
      call.headers.pop_back();
      response = bucket_->send(call);
    }
    if (response.status == 412) return response.was_resent;
    require_success(call.what, response);
    return true;
  }

  void rename(const std::string& from, const std::string& to) override {
    const auto what = concat("move ", from, " to ", to);
    const auto source = status(from);
    if (!source) throw Error(ErrorKind::not_found, concat("cannot ", what, ": there is no such object"));
    if (source->is_directory)
      throw Error(ErrorKind::io, concat("cannot ", what, ": S3 cannot move a directory"));
    if (from == to) return;
    Call copy{
        what, "PUT", object_key(to), {}, bucket_->settings().encryption_headers(), {}, "CopyObjectResult"};
    copy.headers.emplace_back("x-amz-copy-source", http::encode_path(concat("/", bucket_->settings().bucket(),
                                                                            "/", Bucket::key_of(from))));
    require_success(what, bucket_->send(copy));
    remove_object(from);
  }

  bool remove(const std::string& path) override {
    const auto prefix = Bucket::prefix_of(path);
    if (prefix.empty()) throw Error(ErrorKind::io, concat("cannot remove ", path, ": it is a whole bucket"));
    bool existed = object_at(path).has_value();
    if (existed) remove_object(path);
    if (prefix.size() > max_key_bytes) return existed;
    bool is_directory = false;
    list_objects(*bucket_, prefix, Depth::all_levels, page_keys_, [&](std::vector<FileStatus> page) {
      std::vector<std::string> paths;
      for (auto& entry : page) {
        if (!entry.is_directory) paths.push_back(std::move(entry.path));
      }
      is_directory |= !page.empty();
      remove_files(paths);
      return true;
    });
    is_directory = is_directory || holds_keys(prefix);
    if (is_directory) remove_empty_directories(prefix);
    // Uploads outlast a directory that another tool has removed.
    if (is_directory || !existed) discard_uploads_at(path);
    return existed || is_directory;
  }

  void sync_directory(const std::string&) override {}

  std::unique_ptr<UploadFile> begin_upload(const std::string& path) override {
    if (!fits_xml(path)) {
      throw Error(ErrorKind::invalid_argument,
                  concat("cannot save to ", one_line(path),
                         ": S3 cannot list the uploads of a key with a control character"));
    }
    return begin_multipart(bucket_, object_key(path));
  }

  void publish(const std::string& path, const std::string& ticket) override {
    complete_multipart(*bucket_, Bucket::key_of(path), ticket);
  }

  std::vector<Upload> uploads(const std::string& directory) override {
    if (!fits_xml(directory)) return {};
    return list_uploads(*bucket_, Bucket::prefix_of(directory));
  }

  std::vector<Upload> uploads_to(const std::string& path) override {
    return list_uploads_to(*bucket_, Bucket::key_of(path));
  }

  bool lists_uploads_by_directory(const std::string& scratch) override {
    if (upload_listing_ == UploadListing::unknown) {
      const auto probe = begin_upload(scratch);
      if (!uploads(std::string(parent_path(scratch))).empty()) {
        upload_listing_ = UploadListing::by_directory;
      } else if (!uploads_to(scratch).empty()) {  // Otherwise someone has discarded it, which proves nothing.
        upload_listing_ = UploadListing::by_key_only;
      }
    }
    return upload_listing_ != UploadListing::by_key_only;
  }

  void discard(const std::vector<Upload>& uploads) override {
    overlap_requests(uploads.size(), [&](std::size_t index) {
      abort_multipart(*bucket_, Bucket::key_of(uploads[index].path), uploads[index].id);
    });
  }

  void remove_files(const std::vector<std::string>& paths) override {
    for (std::span rest(paths); !rest.empty();) {
      const auto batch = rest.first(std::min(rest.size(), max_keys_per_delete));
      remove_batch(batch);
      rest = rest.subspan(batch.size());
    }
  }

 private:
  enum class UploadListing : std::uint8_t { unknown, by_directory, by_key_only };

  /// With an empty key, a PUT would make the bucket.
  static std::string object_key(const std::string& path) {
    auto key = Bucket::key_of(path);
    if (key.empty() || key.ends_with('/'))
      throw Error(ErrorKind::io, concat("cannot write ", path, ": it is a directory"));
    return key;
  }

  std::optional<FileStatus> object_at(const std::string& path) {
    const auto key = Bucket::key_of(path);
    const auto object = key.empty() || key.ends_with('/') ? std::nullopt : bucket_->head(key);
    if (!object) return std::nullopt;
    const auto size = parse_int(object->header("content-length")).value_or(-1);
    if (size < 0) throw Error(ErrorKind::io, concat("cannot examine ", path, ": the server gives no size"));
    return FileStatus{.path = path,
                      .size = static_cast<std::uint64_t>(size),
                      .modified_ms = parse_time(object->header("last-modified")).value_or(0),
                      .version = version_of(object->header("etag"))};
  }

  bool holds_keys(const std::string& prefix) {
    bool found = false;
    // A page may be empty and still not the last.
    list_objects(*bucket_, prefix, Depth::one_level, 2, [&](const std::vector<FileStatus>& page) {
      found = !page.empty();
      return !found;
    });
    return found;
  }

  /// Level by level, since some servers keep real directories, which only such a listing shows, and which
  /// must be empty to go.
  void remove_empty_directories(const std::string& prefix) {
    const auto own_path = bucket_->path_of(prefix);
    std::vector<std::string> below;
    list_objects(*bucket_, prefix, Depth::one_level, page_keys_, [&](const std::vector<FileStatus>& page) {
      for (const auto& entry : page) {
        if (entry.is_directory && entry.path != own_path) below.push_back(Bucket::key_of(entry.path));
      }
      return true;
    });
    for (const auto& child : below) remove_empty_directories(child);
    remove_object(own_path);
  }

  /// Those to `path` and below it.
  void discard_uploads_at(const std::string& path) {
    if (!fits_xml(path)) return;
    try {
      auto found = list_uploads(*bucket_, Bucket::key_of(path));
      std::erase_if(found, [&](const Upload& upload) {
        return !(Bucket::key_of(upload.path) + '/').starts_with(Bucket::prefix_of(path));
      });
      discard(found);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::refused) throw;  // Without that right, nothing was saved here either.
    }
  }

  void remove_object(const std::string& path) {
    const Call call{"remove " + path, "DELETE", Bucket::key_of(path)};
    if (const auto response = bucket_->send(call); response.status != 404)
      require_success(call.what, response);
  }

  void remove_batch(std::span<const std::string> paths) {
    std::string objects;
    for (const auto& path : paths) {
      if (paths.size() == 1 || !fits_xml(path)) {
        remove_object(path);
      } else {
        objects += concat("<Object><Key>", escape_xml(Bucket::key_of(path)), "</Key></Object>");
      }
    }
    if (objects.empty()) return;
    const auto body = concat("<Delete><Quiet>true</Quiet>", objects, "</Delete>");
    const Call call{concat("remove ", paths.front(), " and ", paths.size() - 1, " more"),
                    "POST",
                    "",
                    {{"delete", ""}},
                    {{"content-md5", md5_header(body)}, {"content-type", "application/xml"}},
                    body,
                    "DeleteResult"};
    // A key that failed gets a request of its own, with its own retries and its own error.
    for (const XmlElement& result :
         read_document(call.what, bucket_->send(call), call.late_result).children) {
      if (result.name != "Error") continue;
      const auto failed = std::ranges::find(paths, bucket_->path_of(result.text_of("Key")));
      if (failed == paths.end())
        throw Error(ErrorKind::io, concat("cannot ", call.what, ": ", quote(result.text_of("Code"))));
      remove_object(*failed);
    }
  }

  std::shared_ptr<Bucket> bucket_;
  std::int64_t page_keys_;
  std::atomic<UploadListing> upload_listing_ = UploadListing::unknown;
};

}  // namespace

std::shared_ptr<FileSystem> make_file_system(const StoreUrl& root, const Conf& conf,
                                             const HadoopConf& hadoop) {
  return std::make_shared<S3FileSystem>(root, conf, hadoop);
}

}  // namespace iskra::detail::s3
