#pragma once

#include <iskra/base/error.hpp>
#include <iskra/codec/codec.hpp>
#include <iskra/io/file_system.hpp>

#include <boost/crc.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace store {

/// Sets a key if it has a value. The reply is the key's value afterwards. Reads pass through the log too, so
/// that a leader which has been replaced cannot answer one.
struct Command {
  static constexpr std::string_view type_name = "store.Command";
  static constexpr int type_version = 1;
  using Reply = std::optional<std::string>;

  std::string key;
  std::optional<std::string> value;

  bool operator==(const Command&) const = default;
};

struct Entry {
  int term = 0;
  Command command;

  bool operator==(const Entry&) const = default;
};

/// What a replica must not forget: its term, its vote and its entries. Each change is synced before it shows.
class DurableLog {
 public:
  static constexpr int nobody = -1;

  /// Throws `corrupt` for a damaged file. A last change that a crash cut short was never acknowledged, and is
  /// dropped.
  DurableLog(iskra::FileSystem& files, const std::string& directory) {
    const std::string path = iskra::join_path(directory, "log");
    files.create_directories(directory);
    files.sync_directory(std::string(iskra::parent_path(files.absolute(directory))));
    if (files.status(path)) replay(files.read_file(path), path);

    // Rewriting it removes that remnant, and entries that were overwritten.
    file_ = files.create(path + ".new");
    append({term_, vote_, 0, entries_});
    files.rename(path + ".new", path);
    files.sync_directory(directory);
  }

  int term() const { return term_; }
  int vote() const { return vote_; }
  const std::vector<Entry>& entries() const { return entries_; }
  std::size_t size() const { return entries_.size(); }

  /// The term of the last of the first `length` entries.
  int term_at(std::size_t length) const { return length == 0 ? 0 : entries_.at(length - 1).term; }

  void set_vote(int term, int vote) { write({term, vote, size(), {}}); }
  void replace_after(std::size_t kept, std::vector<Entry> entries) {
    write({term_, vote_, kept, std::move(entries)});
  }

 private:
  struct Change {
    int term = 0;
    int vote = nobody;
    std::uint64_t kept = 0;
    std::vector<Entry> entries;
  };

  /// The size has a checksum of its own, or damage to it would pass for a change that was cut short.
  struct Header {
    std::uint64_t size = 0;
    std::uint32_t size_checksum = 0;
    std::uint32_t checksum = 0;
  };

  static std::uint32_t checksum(std::string_view bytes) {
    boost::crc_32_type crc;
    crc.process_bytes(bytes.data(), bytes.size());
    return crc.checksum();
  }

  void replay(std::string_view content, const std::string& path) {
    const auto check = [&](std::string_view bytes, std::uint32_t expected) {
      if (checksum(bytes) != expected) throw iskra::Error(iskra::ErrorKind::corrupt, path + " is damaged");
    };
    for (iskra::Reader input(content); input.remaining() >= iskra::fixed_size<Header>;) {
      const auto header = iskra::decode<Header>(input);
      check(iskra::encode(header.size).view(), header.size_checksum);
      if (header.size > input.remaining()) return;
      const std::string_view bytes(input.take(header.size), header.size);
      check(bytes, header.checksum);
      apply(iskra::decode<Change>(bytes));
    }
  }

  void write(const Change& change) {
    append(change);
    apply(change);
  }

  // After a failure the file's end is unknown, so nothing more may be written behind it.
  void append(const Change& change) {
    auto file = std::move(file_);
    if (!file) throw iskra::Error(iskra::ErrorKind::io, "an earlier write to the log failed");
    const iskra::Bytes bytes = iskra::encode(change);
    const std::uint64_t size = bytes.size();
    std::string record;
    iskra::append_encoded(record, Header{size, checksum(iskra::encode(size).view()), checksum(bytes.view())});
    file->append(record.append(bytes.view()));
    file->sync();
    file_ = std::move(file);
  }

  void apply(const Change& change) {
    term_ = change.term;
    vote_ = change.vote;
    entries_.resize(change.kept);
    entries_.insert(entries_.end(), change.entries.begin(), change.entries.end());
  }

  std::unique_ptr<iskra::WritableFile> file_;
  int term_ = 0;
  int vote_ = nobody;
  std::vector<Entry> entries_;
};

}  // namespace store
