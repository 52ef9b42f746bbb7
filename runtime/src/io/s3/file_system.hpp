#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <memory>

#include "io/hadoop_conf.hpp"
#include "io/store_url.hpp"

namespace iskra::detail::s3 {

/// The objects of `root`'s bucket. As in Hadoop's S3A, a directory is what keys share up to a '/', and an
/// empty one is an object whose key ends in '/'.
std::shared_ptr<FileSystem> make_file_system(const StoreUrl& root, const Conf& conf,
                                             const HadoopConf& hadoop);

}  // namespace iskra::detail::s3
