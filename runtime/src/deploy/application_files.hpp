#pragma once

#include <iskra/config/conf.hpp>
#include <iskra/io/file_system.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "deploy/host_directory.hpp"

namespace iskra::detail {

/// One item of spark.files or spark.archives.
struct ShippedFile {
  std::string source;
  std::string name;
  bool is_archive = false;
  bool is_on_nodes = false;  ///< It was named by local://, so each process takes it from its own machine.
};

/// Throws ErrorKind::invalid_argument for a bad name, or one that two items have.
std::vector<ShippedFile> shipped_files(const Conf& conf);

/// Replaces the items with `*`, `?` or `[` by the files that they match, so that every process knows the
/// names.
void expand_file_patterns(Conf& conf, FileSystem& files);

/// The application's files as one process has them. While this lives, iskra::file_path finds them.
class ApplicationFiles {
 public:
  /// Writes the file or directory `name` at `path`.
  using Fetch = std::function<void(const std::string& name, const std::string& path)>;

  struct Options {
    std::string directory;         ///< The stem of the HostDirectory.
    std::string bundle;            ///< What this holds is used in place. May be empty.
    Fetch fetch;                   ///< If empty, files are read from their sources.
    bool links_here = false;       ///< Link each into the working directory.
    bool is_for_shipping = false;  ///< Leave out what the nodes have.
  };

  /// Returns when all are here. Throws Error, naming the file.
  ApplicationFiles(const Conf& conf, const std::shared_ptr<FileSystem>& files, const Options& options);
  ApplicationFiles(const ApplicationFiles&) = delete;
  ApplicationFiles& operator=(const ApplicationFiles&) = delete;
  ~ApplicationFiles();

  const std::string& application() const noexcept { return application_; }

  /// By name.
  const std::map<std::string, std::string, std::less<>>& paths() const noexcept { return paths_; }

  /// The directory that holds those which were neither in the bundle nor on the nodes. Empty if none was.
  std::string directory() const;

 private:
  std::string application_;
  std::optional<HostDirectory> shared_;
  std::optional<HostDirectory> unshipped_;  ///< For the archives that the nodes have.
  std::map<std::string, std::string, std::less<>> paths_;
  std::function<void()> forget_;
};

}  // namespace iskra::detail
