#include "deploy/file_server.hpp"

#include <iskra/base/text.hpp>

#include <algorithm>
#include <deque>

#include "config/values.hpp"
#include "deploy/file_tree.hpp"

namespace iskra::detail {

struct ListShippedFile {
  using Reply = std::vector<TreeEntry>;
  std::string name;
};

/// An entry goes by its place in the list, so that no path comes from the wire.
struct ReadShippedFile {
  using Reply = Bytes;
  std::string name;
  std::uint64_t entry = 0;
  std::uint64_t offset = 0;
};

namespace {

constexpr const char* file_server_name = "FileServer";
constexpr std::size_t pieces_in_flight = 8;

std::uint64_t shipped_piece_bytes(const RpcEnv& env) {
  return std::min<std::uint64_t>(1 << 20, env.settings().max_message_bytes / 2);
}

class FileServer final : public RpcEndpoint {
 public:
  using Messages = iskra::Messages<ListShippedFile, ReadShippedFile>;

  explicit FileServer(const ApplicationFiles& application) : application_(application) {}

  std::vector<TreeEntry> receive_and_reply(const ListShippedFile& request) {
    return entries_of(request.name);
  }

  Bytes receive_and_reply(const ReadShippedFile& request) {
    const TreeEntry& entry = entries_of(request.name).at(request.entry);
    std::string piece(std::min(shipped_piece_bytes(env()), entry.size), '\0');
    const std::string path = path_in(application_.paths().at(request.name), entry.name);
    piece.resize(files().open(path)->read_at(request.offset, piece));
    return Bytes(std::move(piece));
  }

 private:
  const std::vector<TreeEntry>& entries_of(const std::string& name) {
    std::vector<TreeEntry>& entries = trees_[name];
    if (entries.empty()) entries = list_tree(files(), application_.paths().at(name), false);
    return entries;
  }

  const ApplicationFiles& application_;
  std::map<std::string, std::vector<TreeEntry>> trees_;
};

void fetch_tree(RpcEnv& env, const RpcEndpointRef<FileServer>& server, const std::string& name,
                TreeWriter& tree) {
  const std::vector<TreeEntry> entries = server.ask(ListShippedFile{name}).get("the list of a shipped file");
  const std::uint64_t step = shipped_piece_bytes(env);

  // Requests run ahead of the writing, also from one small file to the next.
  std::deque<Future<Bytes>> pieces;
  ReadShippedFile next{name, 0, 0};
  const auto ask_ahead = [&] {
    while (pieces.size() < pieces_in_flight && next.entry < entries.size()) {
      if (next.offset >= entries[next.entry].size) {
        next = {name, next.entry + 1, 0};
      } else {
        pieces.push_back(server.ask(next));
        next.offset += step;
      }
    }
  };
  for (const TreeEntry& entry : entries) {
    const std::unique_ptr<WritableFile> file = tree.add(entry);
    if (!file) continue;
    for (std::uint64_t offset = 0; offset < entry.size; offset += step) {
      ask_ahead();
      const Bytes piece = pieces.front().get("a piece of a shipped file");
      pieces.pop_front();
      if (piece.size() != std::min(step, entry.size - offset))
        throw Error(ErrorKind::io, "it has changed there");
      file->append(piece.view());
    }
    file->close();
  }
  tree.finish();
}

}  // namespace

void serve_files(RpcEnv& env, const ApplicationFiles& application) {
  env.setup_endpoint<FileServer>({file_server_name, Lane::bulk}, application);
}

ApplicationFiles::Fetch fetch_files_from(RpcEnv& env, const RpcAddress& driver) {
  return [&env, driver](const std::string& name, const std::string& path) {
    try {
      TreeWriter tree(*env.settings().files, path);
      fetch_tree(env, env.endpoint_ref<FileServer>(file_server_name, driver, Lane::bulk), name, tree);
    } catch (const Error& error) {
      throw Error(error.kind(), concat("cannot fetch ", quote(name), " from the driver: ", error.what()));
    }
  };
}

}  // namespace iskra::detail
