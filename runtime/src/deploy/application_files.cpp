#include "deploy/application_files.hpp"

#include <unistd.h>
#include <iskra/actors/this_thread.hpp>
#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/context/file_path.hpp>
#include <iskra/executor/task_context.hpp>
#include <iskra/io/input_files.hpp>

#include <algorithm>
#include <mutex>
#include <set>

#include "config/values.hpp"
#include "deploy/bundle.hpp"
#include "deploy/file_tree.hpp"

namespace iskra {
namespace detail {
namespace {

/// Those of this process, or of the simulations on this thread, where each node has them at the same paths.
struct LiveFiles {
  static LiveFiles& here() {
    static auto* const real = new LiveFiles();
    if (!this_thread::is_simulated()) return *real;
    thread_local LiveFiles simulated;
    return simulated;
  }

  std::mutex mutex;
  std::vector<const ApplicationFiles*> newest_first;
};

ShippedFile parse_shipped_file(const std::string& item, bool is_archive) {
  const std::size_t hash = item.rfind('#');
  ShippedFile file{.source = item.substr(0, hash), .is_archive = is_archive};
  if (const std::optional<std::string> path = path_on_nodes(file.source)) {
    file.source = *path;
    file.is_on_nodes = true;
  }
  while (file.source.size() > 1 && file.source.ends_with('/')) file.source.pop_back();
  file.name = hash == item.npos ? std::string(file_name(file.source)) : item.substr(hash + 1);
  if (file.source.empty() || file.name.empty() || file.name == "." || file.name == ".." ||
      file.name.find('/') != file.name.npos) {
    throw Error(ErrorKind::invalid_argument,
                concat(is_archive ? "spark.archives: " : "spark.files: ", quote(item),
                       " must be a path, followed by '#' and a name without '/' if its own will not do"));
  }
  return file;
}

void take_from_source(const Conf& conf, FileSystem& files, const ShippedFile& file, const std::string& path) {
  const std::string source = files.absolute(file.source);
  if (file.is_archive)
    return unpack_archive(files, source, path, conf.get_bytes("spark.iskra.archives.maxSize"));
  TreeWriter tree(files, path);
  for (const TreeEntry& entry : list_tree(files, source, true)) tree.copy(entry, path_in(source, entry.name));
}

}  // namespace

std::vector<ShippedFile> shipped_files(const Conf& conf) {
  std::vector<ShippedFile> files;
  std::map<std::string, std::string> sources;
  for (const bool is_archive : {false, true}) {
    for (const std::string& item :
         comma_list(conf.find(is_archive ? "spark.archives" : "spark.files").value_or(""))) {
      ShippedFile file = parse_shipped_file(item, is_archive);
      const std::string source = concat(is_archive ? "the archive " : "", file.source);
      const auto [earlier, is_new] = sources.emplace(file.name, source);
      if (is_new) {
        files.push_back(std::move(file));
      } else if (earlier->second != source) {
        throw Error(ErrorKind::invalid_argument,
                    concat(one_line(earlier->second), " and ", one_line(source), " would both be named ",
                           quote(file.name), "; rename one with '#'"));
      }
    }
  }
  return files;
}

void expand_file_patterns(Conf& conf, FileSystem& files) {
  for (const char* key : {"spark.files", "spark.archives"}) {
    if (conf.find(key).value_or("").find_first_of("*?[") == std::string::npos) continue;
    std::string list;
    for (const std::string& item : comma_list(conf.get(key))) {
      const std::string source = item.substr(0, item.rfind('#'));
      if (source.find_first_of("*?[") == source.npos || path_on_nodes(source) ||
          files.status(files.absolute(source))) {
        list += item + ',';
        continue;
      }
      for (const FileStatus& match :
           match_paths(files, scheme_of(source).empty() ? "file://" + files.absolute(source) : source)) {
        if (match.path.find_first_of(",#") != match.path.npos) {
          throw Error(ErrorKind::invalid_argument,
                      concat(key, " cannot list ", quote(match.path), ", which has ',' or '#'"));
        }
        list += concat(match.path, item.substr(source.size()), ',');
      }
    }
    if (!list.empty()) list.pop_back();
    conf.set(key, list);
  }
}

ApplicationFiles::ApplicationFiles(const Conf& conf, const std::shared_ptr<FileSystem>& files,
                                   const Options& options)
    : application_(conf.find("spark.app.id").value_or("")) {
  for (const ShippedFile& file : shipped_files(conf)) {
    if (file.is_on_nodes && options.is_for_shipping) continue;
    std::string& path = paths_[file.name];
    if (!options.bundle.empty()) path = join_path(bundled_files_directory(options.bundle), file.name);
    if (file.is_on_nodes && !file.is_archive) {
      path = file.source;
    } else if (path.empty() || !files->status(path)) {
      std::optional<HostDirectory>& place = file.is_on_nodes ? unshipped_ : shared_;
      if (!place) place.emplace(files, options.directory + (file.is_on_nodes ? "-local" : ""));
      try {
        path = place->provide(file.name, [&](const std::string& partial) {
          if (options.fetch && !file.is_on_nodes) return options.fetch(file.name, partial);
          take_from_source(conf, *files, file, partial);
        });
      } catch (const Error& error) {
        throw Error(error.kind(),
                    concat(file.is_archive ? "spark.archives: " : "spark.files: ", error.what()));
      }
    }
    if (options.links_here && symlink(path.c_str(), file.name.c_str()) != 0) {
      log_info(quote(file.name), " is not linked into the working directory, but iskra::file_path finds it");
    }
  }
  if (paths_.empty()) return;
  LiveFiles& live = LiveFiles::here();
  const std::lock_guard lock(live.mutex);
  live.newest_first.insert(live.newest_first.begin(), this);
  forget_ = [this, &live] {
    const std::lock_guard forgetting(live.mutex);
    std::erase(live.newest_first, this);
  };
}

ApplicationFiles::~ApplicationFiles() {
  if (forget_) forget_();
}

std::string ApplicationFiles::directory() const { return shared_ ? shared_->entries() : ""; }

}  // namespace detail

std::string file_path(std::string_view name) {
  using namespace detail;
  const TaskContext* task = TaskContext::find();
  const std::string_view first = name.substr(0, name.find('/'));
  std::set<std::string_view> known;
  LiveFiles& live = LiveFiles::here();
  const std::lock_guard lock(live.mutex);
  for (const ApplicationFiles* files : live.newest_first) {
    if (task != nullptr && task->conf().get("spark.app.id") != files->application()) continue;
    if (const auto found = files->paths().find(first); found != files->paths().end()) {
      return concat(found->second, name.substr(first.size()));
    }
    for (const auto& entry : files->paths()) known.insert(entry.first);
  }
  std::string names;
  for (const std::string_view each : known) names += concat(names.empty() ? "" : ", ", quote(each));
  throw Error(ErrorKind::not_found,
              concat(quote(first), " is not among the application's --files and --archives",
                     names.empty() ? ", since it has none" : ", which are " + names));
}

}  // namespace iskra
