// Object files, which checkpoints are too: plain, compressed, and with bad records under good checksums.

#include "support/temporary_directory.hpp"
#include "target.hpp"

#include <iskra/iskra.hpp>

#include <map>
#include <optional>

namespace iskra::fuzz {
namespace {

struct Row {
  int number = 0;
  std::optional<std::string> name;
  std::map<std::string, std::vector<double>> scores;
};

struct Wrapping {
  Compression compression;
  const char* part;
};

constexpr std::array<Wrapping, 4> wrappings{{{Compression::none, "part-00000"},
                                             {Compression::gzip, "part-00000.gz"},
                                             {Compression::zstd, "part-00000.zst"},
                                             {Compression::bzip2, "part-00000.bz2"}}};

/// No fuzzer guesses a checksum, so with this choice the input is a count and a payload, and gets its frame
/// here.
constexpr std::size_t sealed = wrappings.size();

struct Workshop {
  test::TemporaryDirectory directory;
  Context context{Conf{{"spark.master", "local[1]"}, {"spark.local.dir", directory / "scratch"}}};
};

Workshop& workshop() {
  static Workshop one;
  return one;
}

Inputs object_files_seeds() {
  const std::vector<Row> rows{{1, "one", {{"a", {1.5, 2}}, {"b", {}}}}, {2, std::nullopt, {}}};
  const test::TemporaryDirectory saved;
  Inputs inputs;
  for (const Wrapping& wrapping : wrappings) {
    const std::string name = std::to_string(inputs.size());
    workshop().context.parallelize(rows, 1).save_as_object_file(saved / name,
                                                                {.compression = wrapping.compression});
    inputs.push_back(with_choice(inputs.size(), saved.read(name + "/" + wrapping.part)));
  }
  inputs.push_back(with_choice(sealed, encode(rows).view()));
  return inputs;
}

bool read_object_files(std::string_view input) {
  const std::size_t choice = take_choice(input, sealed + 1);
  std::string content(input);
  if (choice == sealed) {
    const std::size_t records = take_choice(input, 256);
    detail::ObjectFramer framer;
    content = framer.header({fingerprint<Row>(), 0, 1});
    content += framer.frame(input, records);
    content += input;
    content += framer.frame({}, 0);
  }
  const char* part = wrappings[choice % sealed].part;
  workshop().directory.write(part, content);
  try {
    workshop().context.object_file<Row>(workshop().directory / part).count();
    return true;
  } catch (const Error& error) {
    // A task's exception of any type arrives as an Error, so the text must show that this one was meant.
    invariant(std::string_view(error.what()).find(part) != std::string_view::npos, error.what());
    return false;
  }
}

}  // namespace

Target object_files_target() { return {"object_files", object_files_seeds, read_object_files}; }

}  // namespace iskra::fuzz
