#pragma once

#include <iskra/sim/explore.hpp>

#include <string>
#include <vector>

// Small endpoints for the simulator's own tests.
namespace iskra::test {

struct Append {
  using Reply = int;
  std::string text;
  bool sync = true;
};

struct Note {
  int number = 0;
};

/// Keeps a durable log, and a volatile list of notes.
struct Journal : RpcEndpoint {
  using Messages = iskra::Messages<Append, Note>;

  void on_start() override {
    file = files().open_to_append("journal");
    text = files().read_file("journal");
  }

  int receive_and_reply(const Append& append) {
    file->append(append.text);
    if (append.sync) file->sync();
    text += append.text;
    return static_cast<int>(text.size());
  }

  void receive(Note note) { notes.push_back(note.number); }

  std::unique_ptr<WritableFile> file;
  std::string text;
  std::vector<int> notes;
};

inline void boot_journal(RpcEnv& env) { env.setup_endpoint<Journal>({.name = "journal"}); }

/// Adds a node with a Journal, and returns the test's reference to it.
inline RpcEndpointRef<Journal> add_journal(Simulation& cluster, const std::string& node,
                                           NodeOptions options = {}) {
  cluster.node(node, boot_journal, std::move(options));
  return cluster.endpoint_ref<Journal>(node, "journal");
}

inline const Journal& journal_on(const Simulation& cluster, const std::string& node) {
  const auto* journal = cluster.inspect<Journal>(node, "journal");
  if (!journal) throw Error(ErrorKind::not_found, "no journal on " + node);
  return *journal;
}

/// The reference that `from` has to the Journal on `to`.
inline RpcEndpointRef<Journal> link(Simulation& cluster, const std::string& from, const std::string& to) {
  return cluster.env(from).endpoint_ref<Journal>("journal", cluster.address(to));
}

}  // namespace iskra::test
