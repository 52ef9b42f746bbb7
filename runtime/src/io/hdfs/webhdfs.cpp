#include "io/hdfs/webhdfs.hpp"

#include <iskra/base/text.hpp>

#include <boost/json.hpp>
#include <optional>
#include <utility>

#include "io/hdfs/name_nodes.hpp"

namespace iskra::detail::hdfs {
namespace {

constexpr int temporary_redirect = 307;
constexpr int unauthorized = 401;
constexpr std::size_t max_message_bytes = 500;

ErrorKind kind_of_exception(std::string_view exception, std::string_view message) {
  const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  if (exception == "FileNotFoundException" || exception == "ParentNotDirectoryException") {
    return ErrorKind::not_found;
  }
  if (exception == "FileAlreadyExistsException" || says("destination directory is not empty")) {
    return ErrorKind::already_exists;
  }
  if (exception == "AccessControlException" || exception == "SecurityException") {
    // HDFS reports a path that leads through a file as a matter of permissions.
    return says("is not a directory") ? ErrorKind::not_found : ErrorKind::refused;
  }
  if (exception == "InvalidPathException" || exception == "IllegalArgumentException") {
    return ErrorKind::invalid_argument;
  }
  return ErrorKind::io;
}

bool is_standby(const http::Response& response) {
  if (response.status < 400) return false;
  const auto exception = Refusal::of(response).exception;
  return exception == "StandbyException" || exception == "ObserverRetryOnActiveException";
}

bool may_pass(const http::Response& response) {
  if (response.status < 400) return false;
  const auto exception = Refusal::of(response).exception;
  return http::is_transient(response) || is_standby(response) || exception == "RetriableException" ||
         exception == "SafeModeException" || exception == "RecoveryInProgressException";
}

}  // namespace

Refusal Refusal::of(const http::Response& response) {
  boost::json::error_code error;
  const auto body = boost::json::parse(response.body, error);
  const auto field = [&](std::string_view pointer) {
    const auto* value = body.find_pointer(pointer, error);
    return value != nullptr && value->is_string() ? std::string(value->get_string()) : std::string();
  };
  Refusal refusal{.exception = field("/RemoteException/exception"),
                  .message = field("/RemoteException/message")};
  // What follows the first line is a Java stack.
  refusal.message =
      one_line(refusal.message.substr(0, std::min(refusal.message.find('\n'), max_message_bytes)));
  refusal.kind = kind_of_exception(refusal.exception, refusal.message);
  if (response.status == unauthorized && response.header("www-authenticate").starts_with("Negotiate")) {
    return {ErrorKind::refused, {}, "the cluster asks for Kerberos, which Iskra does not support"};
  }
  if (refusal.exception.empty()) {
    refusal.message = concat("the server answers with status ", response.status, ", and not as WebHDFS does");
  }
  return refusal;
}

void require_success(const Operation& operation, const http::Response& response) {
  if (response.is_ok()) return;
  const Refusal refusal = Refusal::of(response);
  throw Error(refusal.kind,
              concat("cannot ", operation.what(), ": ", refusal.message,
                     refusal.exception.empty() ? "" : " (" + one_line(refusal.exception) + ")"));
}

WebHdfs::WebHdfs(const StoreUrl& root, const Conf& conf, const HadoopConf& hadoop)
    : access_(conf, hadoop), name_nodes_(name_node_addresses(root, hadoop)), user_(hadoop.user()) {}

std::string WebHdfs::target_of(const Operation& operation) const {
  http::Fields parameters = operation.parameters;
  parameters.emplace_back("op", operation.name);
  parameters.emplace_back("user.name", user_);
  return concat("/webhdfs/v1", http::encode_path(StoreUrl::parse(operation.path).path), "?",
                http::encode_query(std::move(parameters)));
}

/// Tries each NameNode once, the one that answered last first.
http::Response WebHdfs::ask_once(const Operation& operation) const {
  const auto target = target_of(operation);
  const std::size_t first = active_;
  bool may_have_acted = false;
  for (std::size_t tried = 0;; ++tried) {
    const auto index = (first + tried) % name_nodes_.size();
    const bool is_last = tried + 1 == name_nodes_.size();
    try {
      auto response = access_.client.send({.method = operation.method,
                                           .url = name_nodes_[index] + target,
                                           .headers = {{"X-XSRF-HEADER", "1"}}});
      if (!is_last && is_standby(response)) continue;
      active_ = index;
      response.was_resent |= may_have_acted;
      return response;
    } catch (const Error& error) {
      if (is_last || !http::is_broken_connection(error)) throw;
      may_have_acted = true;
    }
  }
}

http::Response WebHdfs::ask(const Operation& operation) const {
  return access_.retry(
      operation.what(), [&] { return ask_once(operation); }, may_pass);
}

http::Response WebHdfs::via_data_node(
    const Operation& operation, const std::function<http::Response(const http::Request&)>& transfer) const {
  std::string failed_hosts;
  const auto attempt = [&] {
    Operation avoiding = operation;
    if (!failed_hosts.empty()) avoiding.parameters.emplace_back("excludedatanodes", failed_hosts);
    auto redirect = ask_once(avoiding);
    if (redirect.status != temporary_redirect && !std::exchange(failed_hosts, {}).empty()) {
      redirect = ask_once(operation);  // No other DataNode is left.
    }
    if (redirect.is_ok()) throw Error(ErrorKind::io, "the server names no DataNode");
    if (redirect.status != temporary_redirect) return redirect;

    const std::string location(redirect.header("location"));
    if (name_nodes_.front().starts_with("https:") && !location.starts_with("https:")) {
      throw Error(ErrorKind::refused,
                  concat("the NameNode sends us to ", http::origin_of(location), ", without TLS"));
    }
    const auto origin = http::origin_of(location);
    failed_hosts += concat(failed_hosts.empty() ? "" : ",", host_of(origin.substr(origin.rfind('/') + 1)));
    return transfer({.method = operation.method,
                     .url = location,
                     .headers = {{"X-XSRF-HEADER", "1"}, {"Content-Type", "application/octet-stream"}}});
  };
  return access_.retry(operation.what(), attempt, may_pass);
}

}  // namespace iskra::detail::hdfs
