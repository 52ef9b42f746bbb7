#pragma once

#include <iskra/io/file_system.hpp>

#include <memory>

#include "io/hdfs/webhdfs.hpp"

namespace iskra::detail::hdfs {

/// `first` is the CREATE or APPEND that the first bytes go with. What follows a `sync` is appended.
std::unique_ptr<WritableFile> make_file_writer(std::shared_ptr<const WebHdfs> service, Operation first);

Operation append_operation(const std::string& path);

}  // namespace iskra::detail::hdfs
