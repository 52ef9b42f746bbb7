#pragma once

#include <iskra/base/error.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "http/store_access.hpp"
#include "io/store_url.hpp"

namespace iskra::detail::hdfs {

struct Operation {
  std::string verb;  ///< For errors: "cannot `verb` `path`".
  std::string method;
  std::string name;  ///< Such as "MKDIRS".
  std::string path;  ///< With its scheme.
  http::Fields parameters;

  std::string what() const { return verb + " " + path; }
};

/// Why an answer is not a success.
struct Refusal {
  ErrorKind kind = ErrorKind::io;
  std::string exception;  ///< The Java class's simple name, if the server gave one.
  std::string message;

  static Refusal of(const http::Response& response);
};

/// Throws unless the status is 2xx.
void require_success(const Operation& operation, const http::Response& response);

/// The WebHDFS protocol of one name service: failover, retries and the step to a DataNode. Thread-safe.
class WebHdfs {
 public:
  WebHdfs(const StoreUrl& root, const Conf& conf, const HadoopConf& hadoop);

  const http::StoreAccess& access() const noexcept { return access_; }

  /// At the NameNode that answered last.
  std::string url_of(const Operation& operation) const { return name_nodes_[active_] + target_of(operation); }

  /// The active NameNode's answer, which may be a refusal.
  http::Response ask(const Operation& operation) const;

  /// Has `transfer` make its request to the DataNode that the NameNode picks, and to another if that fails.
  /// The answer is the last one from either.
  http::Response via_data_node(const Operation& operation,
                               const std::function<http::Response(const http::Request&)>& transfer) const;

 private:
  std::string target_of(const Operation& operation) const;
  http::Response ask_once(const Operation& operation) const;

  http::StoreAccess access_;
  std::vector<std::string> name_nodes_;
  std::string user_;
  mutable std::atomic<std::size_t> active_ = 0;
};

}  // namespace iskra::detail::hdfs
