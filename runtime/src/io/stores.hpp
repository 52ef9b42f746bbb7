#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <memory>

namespace iskra::detail {

class HadoopConf;

/// A real process's files: local ones, HDFS (`hdfs://`, `webhdfs://`, `swebhdfs://`) and S3 (`s3://`,
/// `s3a://`), told apart by each path's scheme. It reads no settings file and makes no connection until a
/// call needs one.
std::shared_ptr<FileSystem> make_file_system(const Conf& conf);

/// What a process on another host needs to reach the same stores as this one, as `spark.hadoop.*` entries:
/// the site files' settings for HDFS and S3, the user's name, and AWS's region, endpoint and credentials.
/// That process lays them over its Conf for `make_file_system`.
///
/// They hold secrets, so they travel as the application's key does, and stay out of any Conf that is shown.
/// It reads local files only. What it cannot read is left out, with a warning.
Conf::Entries forwarded_store_settings(const Conf& conf);

/// The certificates that a store's HTTPS server must be signed by, in PEM. Empty for the system's.
std::string store_authorities(const Conf& conf, const HadoopConf& hadoop);

}  // namespace iskra::detail
