#include "config/table/sections.hpp"

namespace iskra::detail {
namespace {

using enum SettingType;

constexpr std::string_view stores = "HDFS and S3";

// clang-format off
constexpr Setting store_rows[] = {
  {stores, "spark.iskra.store.attempts", count, "10", "How often a request is tried while the store is unreachable or busy.", 1},
  {stores, "spark.iskra.store.retryWait", milliseconds, "200ms", "The pause before the second attempt. It doubles, up to 25 times as long."},
  {stores, "spark.iskra.store.timeout", seconds, "60s", "An attempt fails once the store has been silent for this long.", 1},
  {stores, "spark.iskra.store.caFile", text, "", "A PEM file with the authorities to trust for HTTPS. By default the system's."},
  {stores, "spark.iskra.store.forwardCredentials", choice, "environment", "Which of the submitter's AWS credentials the cluster gets. `all` adds those of `~/.aws`.", 0, "none|environment|all"},
  {stores, "spark.hadoop.fs.defaultFS", text, "", "Where input, output and checkpoints without a scheme are. By default what `core-site.xml` says, or else local."},
  {stores, "spark.hadoop.fs.s3a.endpoint", text, "", "The S3 server. By default `$AWS_ENDPOINT_URL_S3`, `$AWS_ENDPOINT_URL`, the profile's or AWS's."},
  {stores, "spark.hadoop.fs.s3a.endpoint.region", text, "", "By default `$AWS_REGION`, `$AWS_DEFAULT_REGION`, the profile's, or where the bucket turns out to be."},
  {stores, "spark.hadoop.fs.s3a.path.style.access", flag, "", "Put the bucket in the path instead of the host name. By default only for a server that is not AWS's."},
  {stores, "spark.hadoop.fs.s3a.access.key", text, "", "With the next two, credentials that come before the environment's and the profile's."},
  {stores, "spark.hadoop.fs.s3a.secret.key", text, "", "Keep it in a properties file, since a command line shows in process lists."},
  {stores, "spark.hadoop.fs.s3a.session.token", text, "", "For temporary credentials."},
};
// clang-format on

}  // namespace

std::span<const Setting> store_settings() { return store_rows; }

}  // namespace iskra::detail
