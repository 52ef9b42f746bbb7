#include "io/s3/uploads.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

#include "config/values.hpp"
#include "io/s3/answers.hpp"
#include "io/s3/limits.hpp"
#include "io/s3/listing.hpp"

namespace iskra::detail::s3 {
namespace {

/// Tells an object that an upload became from any other at its key.
constexpr const char* mark_header = "x-amz-meta-iskra-upload";

/// As text: the id, the mark and each part's ETag, with tabs between them.
struct Ticket {
  std::string id;
  std::string mark;
  std::vector<std::string> etags;

  std::string text() const {
    std::string joined = concat(id, "\t", mark);
    for (const auto& etag : etags) joined += "\t" + etag;
    return joined;
  }

  static Ticket parse(std::string_view text) {
    const auto fields = split_list(text, '\t', false);
    if (fields.size() < 3) throw Error(ErrorKind::corrupt, "the record of an upload is damaged");
    return {fields[0], fields[1], {fields.begin() + 2, fields.end()}};
  }
};

class MultipartFile final : public UploadFile {
 public:
  MultipartFile(std::shared_ptr<Bucket> bucket, std::string key)
      : bucket_(std::move(bucket)),
        key_(std::move(key)),
        what_("write " + bucket_->path_of(key_)),
        first_part_bytes_(bucket_->settings().first_part_bytes()) {}
  MultipartFile(const MultipartFile&) = delete;
  MultipartFile& operator=(const MultipartFile&) = delete;

  ~MultipartFile() override {
    try {
      if (has_begun() && !is_kept_) abort_multipart(*bucket_, key_, ticket_.id);
    } catch (const std::exception& error) {
      log_warning("an unfinished upload may stay behind: ", error.what());
    }
  }

  bool has_begun() const noexcept { return !ticket_.id.empty(); }

  void begin() {
    std::random_device entropy;
    ticket_.mark = concat(entropy(), "-", entropy(), "-", entropy());
    Call call{what_, "POST", key_, {{"uploads", ""}}, bucket_->settings().encryption_headers()};
    call.headers.emplace_back(mark_header, ticket_.mark);
    const auto response = bucket_->send(call);
    may_have_twin_ = response.was_resent;
    ticket_.id = read_document(what_, response, "InitiateMultipartUploadResult").text_of("UploadId");
    if (!has_begun()) throw Error(ErrorKind::io, concat("cannot ", what_, ": the server gives no UploadId"));
  }

  void append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto full = part_bytes(first_part_bytes_, ticket_.etags.size());
      if (part_.size() == full) {
        send_part();
        continue;
      }
      const auto piece = bytes.substr(0, full - part_.size());
      // Left to itself, a string may take twice the room.
      if (part_.size() + piece.size() > full / 8) part_.reserve(full);
      part_ += piece;
      bytes.remove_prefix(piece.size());
    }
  }

  void sync() override {}

  void close() override {
    send_part();
    std::string().swap(part_);
  }

  std::string ticket() const override { return ticket_.text(); }
  void keep() noexcept override { is_kept_ = true; }

  std::vector<Upload> possible_twins() override {
    if (!may_have_twin_) return {};
    auto uploads = list_uploads_to(*bucket_, key_);
    std::erase_if(uploads, [this](const Upload& upload) { return upload.id == ticket_.id; });
    return uploads;
  }

  /// Instead of `close`, for a file that nobody else will publish.
  void store() {
    if (!has_begun()) {
      return require_success(
          what_, bucket_->send({what_, "PUT", key_, {}, bucket_->settings().encryption_headers(), part_}));
    }
    close();
    complete_multipart(*bucket_, key_, ticket());
    keep();
  }

 private:
  void send_part() {
    // Only a plain file begins so late, and no commit will look for what it leaves.
    if (!has_begun()) {
      begin();
      for (const Upload& twin : possible_twins()) abort_multipart(*bucket_, key_, twin.id);
    }
    if (ticket_.etags.size() == max_parts) {
      throw Error(ErrorKind::limit, concat("cannot ", what_, ": it needs over ", max_parts, " parts"));
    }
    const auto number = std::to_string(ticket_.etags.size() + 1);
    const auto response =
        bucket_->send({what_, "PUT", key_, {{"partNumber", number}, {"uploadId", ticket_.id}}, {}, part_});
    require_success(what_, response);
    if (response.header("etag").empty())
      throw Error(ErrorKind::io, concat("cannot ", what_, ": the server gives no ETag"));
    ticket_.etags.emplace_back(response.header("etag"));
    part_.clear();
  }

  std::shared_ptr<Bucket> bucket_;
  std::string key_;
  std::string what_;
  std::uint64_t first_part_bytes_;
  Ticket ticket_;
  std::string part_;
  bool is_kept_ = false;
  bool may_have_twin_ = false;
};

class ObjectWriter final : public WritableFile {
 public:
  ObjectWriter(std::shared_ptr<Bucket> bucket, std::string key) : file_(std::move(bucket), std::move(key)) {}

  void append(std::string_view bytes) override { file_.append(bytes); }
  void sync() override {}
  void close() override { file_.store(); }

 private:
  MultipartFile file_;
};

}  // namespace

std::uint64_t part_bytes(std::uint64_t first_part_bytes, std::size_t earlier) {
  return std::min(first_part_bytes << (earlier / 1000), max_part_bytes);
}

std::unique_ptr<WritableFile> write_object(std::shared_ptr<Bucket> bucket, std::string key) {
  return std::make_unique<ObjectWriter>(std::move(bucket), std::move(key));
}

std::unique_ptr<UploadFile> begin_multipart(std::shared_ptr<Bucket> bucket, std::string key) {
  auto file = std::make_unique<MultipartFile>(std::move(bucket), std::move(key));
  file->begin();
  return file;
}

void complete_multipart(Bucket& bucket, const std::string& key, const std::string& ticket) {
  const Ticket upload = Ticket::parse(ticket);
  std::string parts = "<CompleteMultipartUpload>";
  for (std::size_t index = 0; index < upload.etags.size(); ++index) {
    parts += concat("<Part><PartNumber>", index + 1, "</PartNumber><ETag>", escape_xml(upload.etags[index]),
                    "</ETag></Part>");
  }
  parts += "</CompleteMultipartUpload>";
  const Call call{"finish the upload of " + bucket.path_of(key),
                  "POST",
                  key,
                  {{"uploadId", upload.id}},
                  {{"content-type", "application/xml"}},
                  parts,
                  "CompleteMultipartUploadResult"};
  const auto response = bucket.send(call);
  if (response.status == 404) {
    // An earlier attempt may have worked.
    if (const auto object = bucket.head(key); object && object->header(mark_header) == upload.mark) return;
  }
  require_success(call.what, response);
}

void abort_multipart(Bucket& bucket, const std::string& key, const std::string& id) {
  const Call call{"abort the upload of " + bucket.path_of(key), "DELETE", key, {{"uploadId", id}}};
  if (const auto response = bucket.send(call); response.status != 404) require_success(call.what, response);
}

}  // namespace iskra::detail::s3
