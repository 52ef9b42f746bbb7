#pragma once

#include <iskra/config/conf.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "deploy/file_tree.hpp"

namespace iskra::detail {

/// What goes to the nodes: the executable, its shared libraries and loader, and the application's files with
/// its archives unpacked. It holds no settings and no key. A manager makes it a directory on the node, which
/// may be read-only and shared by any number of processes, and runs `bundle_command(directory)`.
/// The node needs /bin/sh and nothing else. Errors are Error, naming the file.
class Bundle {
 public:
  /// `executable` is a local path; empty leaves the program out. `files` is a directory that holds the
  /// application's files, and must outlive this; empty if there are none.
  Bundle(const Conf& conf, const std::string& executable, const std::string& files);

  /// Hex digits, from the names, sizes and times of the contents: equal bundles need one upload.
  std::string digest() const;
  std::uint64_t bytes() const;

  /// An uncompressed tar file with no enclosing directory, in pieces.
  void write_tar(const std::function<void(std::string_view)>& write) const;

  /// Copies the contents into a local directory, which is made if need be.
  void write_directory(const std::string& directory) const;

 private:
  struct Entry {
    TreeEntry what;
    std::string source;  ///< A local path. If empty, the content is `text`.
    std::string text;
  };

  void add(const std::string& name, const std::string& source);
  /// Returns the lines of the script that start it.
  std::string add_program(const Conf& conf, const std::string& executable);
  static void read(const Entry& entry, const std::function<void(std::string_view)>& write);

  std::vector<Entry> entries_;
};

/// Runs the program in the unpacked bundle. `directory` may be relative to the working directory.
std::vector<std::string> bundle_command(const std::string& directory);

// The parts of an unpacked bundle, for a process that runs from it.

/// Ends with the loader's list of directories. The program's path comes next.
std::vector<std::string> bundled_loader_command(const std::string& bundle);
std::string bundled_library_directory(const std::string& bundle);
std::string bundled_converter_directory(const std::string& bundle);
std::string bundled_files_directory(const std::string& bundle);

}  // namespace iskra::detail
