#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <memory>

#include "io/hadoop_conf.hpp"
#include "io/store_url.hpp"

namespace iskra::detail::hdfs {

/// The files under `root`'s scheme and authority, through WebHDFS. Throws `refused` if the settings ask for
/// Kerberos.
std::shared_ptr<FileSystem> make_file_system(const StoreUrl& root, const Conf& conf,
                                             const HadoopConf& hadoop);

}  // namespace iskra::detail::hdfs
