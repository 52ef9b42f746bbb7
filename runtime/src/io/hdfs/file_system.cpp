#include "io/hdfs/file_system.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <boost/json.hpp>
#include <random>
#include <utility>

#include "config/values.hpp"
#include "io/hdfs/file_writer.hpp"
#include "io/hdfs/webhdfs.hpp"

namespace iskra::detail::hdfs {
namespace {

using Json = boost::json::value;

/// Passes a successful answer's JSON to `read`.
template <std::invocable<const Json&> Read>
auto read_answer(const Operation& operation, const http::Response& response, const Read& read) {
  require_success(operation, response);
  try {
    return read(boost::json::parse(response.body));
  } catch (const std::exception&) {
    throw Error(ErrorKind::io, concat("cannot ", operation.what(), ": the server's answer is not WebHDFS's"));
  }
}

bool read_boolean(const Operation& operation, const http::Response& response) {
  return read_answer(operation, response, [](const Json& json) { return json.at("boolean").as_bool(); });
}

FileStatus read_status(std::string path, const Json& json) {
  const bool is_directory = json.at("type") == "DIRECTORY";
  const auto* id = json.as_object().if_contains("fileId");
  return {std::move(path),
          is_directory ? 0 : json.at("length").to_number<std::uint64_t>(),
          is_directory,
          json.at("modificationTime").to_number<std::int64_t>(),
          json.at("blockSize").to_number<std::uint64_t>(),
          id != nullptr ? boost::json::serialize(*id) : ""};
}

bool is_refusal(const http::Response& response, ErrorKind kind) {
  return !response.is_ok() && Refusal::of(response).kind == kind;
}

/// The client's settings decide these in HDFS, so a DataNode's own must not.
http::Fields layout_parameters(const HadoopConf& hadoop) {
  http::Fields parameters;
  if (auto copies = hadoop.find("dfs.replication"))
    parameters.emplace_back("replication", std::move(*copies));
  if (const auto text = hadoop.find("dfs.blocksize")) {
    const auto bytes = parse_size(*text, 1);
    if (!bytes)
      throw Error(ErrorKind::invalid_argument, concat("dfs.blocksize must be a size, not ", quote(*text)));
    parameters.emplace_back("blocksize", std::to_string(*bytes));
  }
  return parameters;
}

class WebHdfsFileSystem final : public FileSystem {
 public:
  WebHdfsFileSystem(const StoreUrl& root, const Conf& conf, const HadoopConf& hadoop)
      : service_(std::make_shared<const WebHdfs>(root, conf, hadoop)), layout_(layout_parameters(hadoop)) {}

  std::string absolute(const std::string& path) override { return StoreUrl::parse(path).normalized().text(); }
  bool is_remote(const std::string&) override { return true; }

  std::optional<FileStatus> status(const std::string& path) override { return status_at(*service_, path); }

  std::vector<FileStatus> list(const std::string& directory) override {
    std::vector<FileStatus> entries;
    Operation page{"list", "GET", "LISTSTATUS_BATCH", directory};
    for (std::string last;;) {
      const auto before = last;
      const auto remaining = read_answer(page, service_->ask(page), [&](const Json& json) {
        const Json& listing = json.at("DirectoryListing");
        for (const Json& entry : listing.at_pointer("/partialListing/FileStatuses/FileStatus").as_array()) {
          last = entry.at("pathSuffix").as_string();
          entries.push_back(read_status(join_path(directory, last), entry));
        }
        return listing.at("remainingEntries").to_number<std::int64_t>();
      });
      if (!entries.empty() && last.empty()) {
        throw Error(ErrorKind::not_found, concat("cannot list ", directory, ": it is a file"));
      }
      if (remaining == 0) break;
      if (last <= before)
        throw Error(ErrorKind::io, concat("cannot list ", directory, ": the pages do not advance"));
      page.parameters = {{"startAfter", last}};
    }
    std::ranges::sort(entries, {}, &FileStatus::path);
    return entries;
  }

  std::vector<BlockLocation> block_locations(const FileStatus& file) override {
    // The documented GETFILEBLOCKLOCATIONS is newer than many clusters. Hadoop's own client uses this one.
    const Operation locate{"locate",
                           "GET",
                           "GET_BLOCK_LOCATIONS",
                           file.path,
                           {{"offset", "0"}, {"length", std::to_string(file.size)}}};
    return read_answer(locate, service_->ask(locate), [](const Json& json) {
      std::vector<BlockLocation> blocks;
      for (const Json& block : json.at_pointer("/LocatedBlocks/locatedBlocks").as_array()) {
        blocks.push_back({block.at("startOffset").to_number<std::uint64_t>(),
                          block.at_pointer("/block/numBytes").to_number<std::uint64_t>()});
        for (const Json& node : block.at("locations").as_array()) {
          blocks.back().hosts.emplace_back(node.at("hostName").as_string());
        }
      }
      return blocks;
    });
  }

  std::string download_url(const std::string& path, Duration) override {
    open(path);  // This finds the active NameNode.
    return service_->url_of({"read", "GET", "OPEN", path});
  }

  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    const auto file = status(path);
    if (!file) throw Error(ErrorKind::not_found, concat("cannot open ", path, ": it does not exist"));
    if (file->is_directory) throw Error(ErrorKind::io, concat("cannot open ", path, ": it is a directory"));
    return open_as_listed(*file, 0);
  }

  std::unique_ptr<ReadableFile> open_as_listed(const FileStatus& file, std::uint64_t expected_end) override {
    return http::open_by_ranges(file, expected_end, service_->access().policy,
                                [service = service_, file](std::uint64_t offset, std::uint64_t length) {
                                  return open_range(*service, file, offset, length);
                                });
  }

  std::unique_ptr<WritableFile> create(const std::string& path) override { return create_with(path, {}); }
  std::unique_ptr<WritableFile> create_private(const std::string& path) override {
    return create_with(path, {{"permission", "600"}});
  }

  std::unique_ptr<WritableFile> open_to_append(const std::string& path) override {
    return status(path) ? make_file_writer(service_, append_operation(path)) : create(path);
  }

  bool create_directory(const std::string& path) override { return claim_directory(path, {}); }
  bool create_private_directory(const std::string& path) override {
    return claim_directory(path, {{"permission", "700"}});
  }

  void rename(const std::string& from, const std::string& to) override {
    if (from != to || !status(from)) move(from, to, "OVERWRITE");
  }

  bool remove(const std::string& path) override {
    const Operation removal{"remove", "DELETE", "DELETE", path, {{"recursive", "true"}}};
    const auto response = service_->ask(removal);
    return !is_refusal(response, ErrorKind::not_found) && read_boolean(removal, response);
  }

  /// The NameNode logs each change before it answers, so all that is left to do is to find the directory.
  void sync_directory(const std::string& directory) override {
    require_directory("sync", directory, directory);
  }

 private:
  static std::optional<FileStatus> status_at(const WebHdfs& service, const std::string& path) {
    if (StoreUrl::parse(path).path.find(':') != std::string::npos) return std::nullopt;  // No name has one.
    const Operation examine{"examine", "GET", "GETFILESTATUS", path};
    const auto response = service.ask(examine);
    if (is_refusal(response, ErrorKind::not_found)) return std::nullopt;
    return read_answer(examine, response,
                       [&](const Json& json) { return read_status(path, json.at("FileStatus")); });
  }

  static std::unique_ptr<http::Exchange> open_range(const WebHdfs& service, const FileStatus& file,
                                                    std::uint64_t offset, std::uint64_t length) {
    const Operation read{
        "read",
        "GET",
        "OPEN",
        file.path,
        {{"offset", std::to_string(offset)}, {"length", std::to_string(length)}, {"buffersize", "65536"}}};
    std::unique_ptr<http::Exchange> range;
    const auto response = service.via_data_node(read, [&](const http::Request& request) {
      range = service.access().client.open(request);
      return range->head().is_ok() ? range->head() : range->finish();
    });
    // OPEN takes no condition. If the name still has the listed file now, that is the one the DataNode
    // opened.
    if (const auto now = status_at(service, file.path);
        now && (now->size < file.size || (!file.version.empty() && now->version != file.version))) {
      http::refuse_replaced_file(file.path);
    }
    require_success(read, response);
    return range;
  }

  void require_directory(std::string_view verb, const std::string& path, const std::string& directory) {
    if (const auto found = status(directory); found && found->is_directory) return;
    throw Error(ErrorKind::not_found,
                concat("cannot ", verb, " ", path, ": there is no directory ", directory));
  }

  std::unique_ptr<WritableFile> create_with(const std::string& path, http::Fields parameters) {
    require_directory("create", path, std::string(parent_path(path)));
    parameters.insert(parameters.end(), layout_.begin(), layout_.end());
    parameters.emplace_back("overwrite", "true");
    parameters.emplace_back("createparent", "false");
    return make_file_writer(service_, {"write", "PUT", "CREATE", path, std::move(parameters)});
  }

  /// MKDIRS also succeeds for a directory that exists, so a new one is moved to the name instead.
  bool claim_directory(const std::string& path, http::Fields parameters) {
    if (status(path)) return false;
    const std::string parent(parent_path(path));
    require_directory("make the directory", path, parent);
    std::random_device entropy;
    const auto draft = join_path(parent, concat(".iskra-", entropy(), "-", entropy()));
    const Operation make{concat("make the directory ", file_name(path), " under the passing name"), "PUT",
                         "MKDIRS", draft, std::move(parameters)};
    if (!read_boolean(make, service_->ask(make))) throw Error(ErrorKind::io, "cannot " + make.what());
    try {
      move(draft, path, "NONE");
      return true;
    } catch (const Error& error) {
      if (!http::is_broken_connection(error)) remove(draft);
      if (http::is_broken_connection(error) || !status(path)) throw;
      return false;
    }
  }

  /// With an option, RENAME behaves as POSIX's does and explains a failure. Without, it moves into a
  /// directory.
  void move(const std::string& from, const std::string& to, const char* option) {
    const Operation renaming{concat("move to ", to, " from"),
                             "PUT",
                             "RENAME",
                             from,
                             {{"destination", StoreUrl::parse(to).path}, {"renameoptions", option}}};
    const auto response = service_->ask(renaming);
    // The answer to an attempt that worked may have been lost.
    if (response.was_resent && is_refusal(response, ErrorKind::not_found) && !status(from) && status(to))
      return;
    require_success(renaming, response);
    if (!response.body.empty() && !read_boolean(renaming, response)) {
      throw Error(ErrorKind::io, concat("cannot ", renaming.what(), ": the server ignores renameoptions"));
    }
  }

  std::shared_ptr<const WebHdfs> service_;
  http::Fields layout_;
};

}  // namespace

std::shared_ptr<FileSystem> make_file_system(const StoreUrl& root, const Conf& conf,
                                             const HadoopConf& hadoop) {
  if (root.scheme == "hdfs" && hadoop.uses_kerberos()) {
    throw Error(ErrorKind::refused,
                concat("cannot reach ", root.text(), ": hadoop.security.authentication is ",
                       "kerberos, which Iskra does not support"));
  }
  return std::make_shared<WebHdfsFileSystem>(root, conf, hadoop);
}

}  // namespace iskra::detail::hdfs
