#include "io/s3/listing.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <utility>

#include "config/values.hpp"
#include "io/s3/answers.hpp"

namespace iskra::detail::s3 {
namespace {

/// XML cannot hold every key, so they are asked for percent-encoded; not every server heeds that.
std::string listed_key(const XmlElement& page, std::string_view text) {
  return page.text_of("EncodingType") == "url" ? http::decode_component(text) : std::string(text);
}

/// `next_of` gives the parameters that ask for the page after this one.
void read_pages(Bucket& bucket, const Call& first, std::string_view root,
                const std::function<bool(const XmlElement&)>& take,
                const std::function<http::Fields(const XmlElement&)>& next_of) {
  for (http::Fields position;;) {
    Call call = first;
    call.query.insert(call.query.end(), position.begin(), position.end());
    const XmlElement page = read_document(call.what, bucket.send(call), root);
    if (!take(page) || page.text_of("IsTruncated") != "true") return;
    auto next = next_of(page);
    std::erase_if(next, [](const auto& parameter) { return parameter.second.empty(); });
    if (next.empty() || next == position) {
      throw Error(ErrorKind::io, concat("cannot ", call.what, ": the pages do not advance"));
    }
    position = std::move(next);
  }
}

}  // namespace

std::string version_of(std::string_view etag) {
  std::string version(etag);
  std::erase(version, '"');
  return version;
}

void list_objects(Bucket& bucket, const std::string& prefix, Depth depth, std::int64_t page_keys,
                  const std::function<bool(std::vector<FileStatus>)>& take) {
  Call call{"list " + bucket.path_of(prefix),
            "GET",
            "",
            {{"list-type", "2"},
             {"encoding-type", "url"},
             {"prefix", prefix},
             {"max-keys", std::to_string(page_keys)}}};
  if (depth == Depth::one_level) call.query.emplace_back("delimiter", "/");
  const auto take_page = [&](const XmlElement& page) {
    std::vector<FileStatus> entries;
    for (const XmlElement& entry : page.children) {
      const bool is_object = entry.name == "Contents";
      if (!is_object && entry.name != "CommonPrefixes") continue;
      const auto key = listed_key(page, entry.text_of(is_object ? "Key" : "Prefix"));
      const auto size = is_object ? parse_int(entry.text_of("Size")).value_or(-1) : 0;
      // What is listed may be deleted next.
      if (!key.starts_with(prefix) || size < 0) {
        throw Error(ErrorKind::io,
                    concat("cannot ", call.what, ": the server lists ", quote(key), " wrongly"));
      }
      FileStatus& found = entries.emplace_back(FileStatus{bucket.path_of(key), 0, key.ends_with('/')});
      if (found.is_directory) continue;
      found.size = static_cast<std::uint64_t>(size);
      found.modified_ms = parse_time(entry.text_of("LastModified")).value_or(0);
      found.version = version_of(entry.text_of("ETag"));
    }
    return take(std::move(entries));
  };
  read_pages(bucket, call, "ListBucketResult", take_page, [](const XmlElement& page) {
    return http::Fields{{"continuation-token", std::string(page.text_of("NextContinuationToken"))}};
  });
}

std::vector<Upload> list_uploads(Bucket& bucket, const std::string& prefix) {
  // Without encoding-type, which SeaweedFS confirms here but does not apply.
  const Call call{"list the unfinished uploads in " + bucket.path_of(prefix),
                  "GET",
                  "",
                  {{"uploads", ""}, {"prefix", prefix}}};
  std::vector<Upload> uploads;
  const auto take_page = [&](const XmlElement& page) {
    for (const XmlElement& entry : page.children) {
      const auto key = entry.text_of("Key");
      if (entry.name != "Upload" || !key.starts_with(prefix)) continue;
      uploads.push_back({bucket.path_of(key), std::string(entry.text_of("UploadId"))});
    }
    return true;
  };
  read_pages(bucket, call, "ListMultipartUploadsResult", take_page, [](const XmlElement& page) {
    return http::Fields{{"key-marker", std::string(page.text_of("NextKeyMarker"))},
                        {"upload-id-marker", std::string(page.text_of("NextUploadIdMarker"))}};
  });
  return uploads;
}

std::vector<Upload> list_uploads_to(Bucket& bucket, const std::string& key) {
  auto uploads = list_uploads(bucket, key);
  std::erase_if(uploads, [path = bucket.path_of(key)](const Upload& upload) { return upload.path != path; });
  return uploads;
}

}  // namespace iskra::detail::s3
