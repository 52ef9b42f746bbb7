#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "http/client.hpp"
#include "io/hadoop_conf.hpp"

// What the stores that speak HTTP have in common.
namespace iskra::detail::http {

/// A client with the application's time limits, authorities and retries.
struct StoreAccess {
  StoreAccess(const Conf& conf, const HadoopConf& hadoop);

  /// As `http::retry`, but a cancelled task makes no second attempt, and errors start with "cannot `what`".
  Response retry(std::string_view what, const std::function<Response()>& attempt,
                 const std::function<bool(const Response&)>& should_retry) const;

  Client client;
  RetryPolicy policy;
};

/// Starts a request for a range that is not empty. It returns once the server has agreed, or throws.
using RangeOpener = std::function<std::unique_ptr<Exchange>(std::uint64_t offset, std::uint64_t length)>;

/// A file of which reads in order up to `expected_end` take one request, and a broken one is taken up again.
std::unique_ptr<ReadableFile> open_by_ranges(const FileStatus& file, std::uint64_t expected_end,
                                             RetryPolicy policy, RangeOpener opener);

[[noreturn]] void refuse_replaced_file(std::string_view path);

}  // namespace iskra::detail::http
