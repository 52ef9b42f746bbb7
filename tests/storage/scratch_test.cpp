#include "storage/fixtures.hpp"

#include <doctest/doctest.h>

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

using namespace iskra;
using namespace iskra::test;

namespace {

/// The local files, on a disk that can be filled.
class FillableDisk : public FileSystem {
 public:
  bool is_full = false;

  std::unique_ptr<WritableFile> create(const std::string& path) override {
    return std::make_unique<File>(*this, local_->create(path));
  }

  std::string absolute(const std::string& path) override { return local_->absolute(path); }
  std::optional<FileStatus> status(const std::string& path) override { return local_->status(path); }
  std::vector<FileStatus> list(const std::string& directory) override { return local_->list(directory); }
  std::unique_ptr<ReadableFile> open(const std::string& path) override { return local_->open(path); }
  std::unique_ptr<WritableFile> open_to_append(const std::string& path) override {
    return local_->open_to_append(path);
  }
  bool create_directory(const std::string& path) override { return local_->create_directory(path); }
  void rename(const std::string& from, const std::string& to) override { local_->rename(from, to); }
  bool remove(const std::string& path) override { return local_->remove(path); }
  void sync_directory(const std::string& directory) override { local_->sync_directory(directory); }

 private:
  struct File : WritableFile {
    File(const FillableDisk& owner, std::unique_ptr<WritableFile> local)
        : disk(owner), file(std::move(local)) {}

    void append(std::string_view bytes) override {
      file->append(disk.is_full ? bytes.substr(0, bytes.size() / 2) : bytes);
      if (disk.is_full) throw Error(ErrorKind::io, "No space left on device");
    }
    void sync() override { file->sync(); }
    void close() override { file->close(); }

    const FillableDisk& disk;
    std::unique_ptr<WritableFile> file;
  };

  std::shared_ptr<FileSystem> local_ = local_file_system();
};

long open_files() {
  return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/fd"),
                               [](const auto& entry) { return entry.is_regular_file(); });
}

}  // namespace

TEST_CASE("the scratch directory is made late, for its user alone, and goes at the stop") {
  Store store(mib);
  const auto block = make_block(store.blocks, {{"a"}});
  CHECK(store.directory.entries().empty());

  store.evict_all();
  struct stat status {};
  REQUIRE(stat((store.directory / "local/scratch").c_str(), &status) == 0);
  CHECK((status.st_mode & 0777U) == 0700U);

  store.blocks.stop();
  CHECK(store.directory.entries("local").empty());
  const auto late = make_block(store.blocks, {{"b"}});
  CHECK(fails_with(ErrorKind::stopped, "stopped", [&] { store.evict_all(); }));
  CHECK(store.directory.entries("local").empty());
}

TEST_CASE("a scratch directory that is there already is neither used nor removed") {
  Store store(mib);
  store.directory.write("local/scratch/theirs", "x");
  const auto block = make_block(store.blocks, {{"a"}});
  CHECK(fails_with(ErrorKind::io, store.directory / "local/scratch", [&] { store.evict_all(); }));
  store.blocks.stop();
  CHECK(store.directory.entries("local/scratch") == std::vector<std::string>{"theirs"});
}

TEST_CASE("several directories take turns") {
  const TemporaryDirectory directory;
  BlockManager blocks({.memory_bytes = mib, .scratch_directories = {directory / "a", directory / "b"}},
                      local_file_system());
  const auto block = make_block(blocks, {noise_records(1, 3, 2 * mib)});
  CHECK_FALSE(directory.entries("a").empty());
  CHECK_FALSE(directory.entries("b").empty());
}

TEST_CASE("a full disk names the directory, and loses no block") {
  const auto disk = std::make_shared<FillableDisk>();
  Store store(mib, disk);
  const Records records = noise_records(1, 100, 1000);
  {
    const auto early = make_block(store.blocks, {records});
    store.evict_all();
    const auto late = make_block(store.blocks, {records});
    disk->is_full = true;
    const std::string directory = store.directory / "local/scratch";
    CHECK(fails_with(ErrorKind::io, directory, [&] { store.evict_all(); }));
    CHECK(
        fails_with(ErrorKind::io, directory, [&] { make_block(store.blocks, {Records(3000, records[0])}); }));

    disk->is_full = false;
    store.evict_all();
    CHECK_FALSE(late->is_in_memory());
    CHECK(read_records({{early, 0}}) == records);
    CHECK(read_records({{late, 0}}) == records);
  }
  CHECK(store.blocks.usage() == StorageUsage{});
  CHECK(store.directory.entries("local/scratch").empty());
}

TEST_CASE("a damaged or truncated file is never read as data") {
  for (const Records& records : {noise_records(1, 200, 1000), Records(200, std::string(1000, 'z'))}) {
    Store store(16 * mib);
    const auto block = make_block(store.blocks, {records});
    store.evict_all();
    store.damage_files();
    CHECK(fails_with(ErrorKind::corrupt, "0.blocks is damaged", [&] { read_records({{block, 0}}); }));
    store.rewrite_files([](std::string& content) { content.resize(10); });
    CHECK(fails_with(ErrorKind::corrupt, "0.blocks is truncated", [&] { read_records({{block, 0}}); }));
  }
}

TEST_CASE("a sound frame in the wrong place is refused") {
  Store store(mib);
  const auto block = make_block(store.blocks, {{"one"}, {"two"}});
  store.evict_all();
  store.rewrite_files([](std::string& content) {
    std::rotate(content.begin(), content.begin() + std::ssize(content) / 2, content.end());
  });
  CHECK(fails_with(ErrorKind::corrupt, "damaged", [&] { read_records({{block, 0}}); }));
}

TEST_CASE("frames are compressed only where that pays") {
  Store store(16 * mib);
  auto block = make_block(store.blocks, {Records(1000, std::string(1000, 'z'))});
  store.evict_all();
  CHECK(store.blocks.usage().disk_bytes < block->bytes() / 20);

  block = make_block(store.blocks, {noise_records(1, 1000, 1000)});
  store.evict_all();
  CHECK(store.blocks.usage().disk_bytes > block->bytes());
  CHECK(store.blocks.usage().disk_bytes < block->bytes() + kib);
}

TEST_CASE("many small blocks share few files") {
  Store store(mib);
  std::vector<std::shared_ptr<const Block>> blocks(3000);
  for (auto& block : blocks) block = make_block(store.blocks, {noise_records(1, 1, 2000)});
  CHECK_FALSE(blocks.front()->is_in_memory());
  CHECK(store.blocks.usage().files == 2);
}

TEST_CASE("few files are open however many are being read") {
  Store store(64 * mib);
  const long before = open_files();
  const Records records(20, std::string(60 * kib, 'z'));
  std::vector<PieceReader> readers;
  for (int i = 0; i < 150; ++i) {
    const auto block = make_block(store.blocks, {records});
    store.evict_all();
    readers.emplace_back(PieceRef{block, 0});
  }
  REQUIRE(store.blocks.usage().files == readers.size());
  for (int round = 0; round < 2; ++round) {
    for (PieceReader& reader : readers) CHECK(reader.next().has_value());
  }
  CHECK(open_files() <= before + 64);
}
