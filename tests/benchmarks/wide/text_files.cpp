#include <bzlib.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <stdexcept>

#include "benchmarks/wide/inputs.hpp"
#include "support/paths.hpp"

// The text is real prose and code: this project's own.
namespace bench::wide {
namespace {

namespace fs = std::filesystem;

enum class Script : std::uint8_t { latin, cyrillic, chinese };

struct Corpus {
  std::int64_t bytes = 0;
  int files = 8;
  Script script = Script::latin;
  std::size_t least_line_bytes = 0;
  iskra::Compression compression = iskra::Compression::none;
};

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

/// Gives each small letter its counterpart, of two or three bytes of UTF-8.
void append_in(Script script, char letter, std::string& text) {
  if (script == Script::latin || letter < 'a' || letter > 'z') {
    text += letter == '\t' ? ' ' : letter;
  } else {
    text += script == Script::cyrillic ? "\xd0" : "\xe4\xb8";
    text += static_cast<char>(0x90 + (letter - 'a'));
  }
}

std::vector<std::string> corpus_lines(const Corpus& corpus) {
  std::vector<std::string> source;
  for (const char* folder : {"docs", "runtime/include", "scheduler", "rpc"}) {
    for (const fs::path& path : files_under(iskra::test::source_path(folder))) {
      if (path.extension() != ".md" && path.extension() != ".hpp" && path.extension() != ".cpp") continue;
      std::ifstream file(path);
      for (std::string line; std::getline(file, line);) {
        source.emplace_back();
        for (const char letter : line) append_in(corpus.script, letter, source.back());
      }
    }
  }
  std::vector<std::string> lines;
  for (std::int64_t bytes = 0, next = 0; bytes < corpus.bytes; bytes += std::ssize(lines.back()) + 1) {
    const auto take = [&] { return source[static_cast<std::size_t>(next++) % source.size()]; };
    lines.push_back(take());
    while (lines.back().size() < corpus.least_line_bytes) (lines.back() += ' ') += take();
  }
  return lines;
}

using JobOnFiles = std::string (*)(iskra::Context&, const std::string& directory);

/// In the query, {} stands for the files.
void add_on_corpus(Suite& suite, const std::string& name, const Corpus& corpus, const std::string& query,
                   JobOnFiles job, std::string (*loop)(const std::string& directory) = nullptr) {
  const std::string directory = suite.directory + "/text-" + name;
  suite.cases.push_back({"text/" + name,
                         {"", fmt::format(fmt::runtime(query), directory + "/part-*")},
                         [=](iskra::Context& context) {
                           context.parallelize(corpus_lines(corpus), corpus.files)
                               .save_as_text_file(directory, {iskra::SaveMode::replace, corpus.compression});
                           return Jobs{[=, &context] { return job(context, directory); },
                                       loop == nullptr ? Job() : [=] { return loop(directory); }};
                         }});
}

constexpr std::string_view lines_sql =
    "read_csv('{}', columns={{'l': 'VARCHAR'}}, header=false, auto_detect=false, delim=e'\\x01', quote='', "
    "escape='')";

std::string measure_lines(iskra::Context& context, const std::string& directory) {
  return digest(context.text_file(directory), [](std::string_view line) { return weight(line); });
}

std::string count_words(iskra::Context& context, const std::string& directory) {
  return digest(context.text_file(directory)
                    .flat_map([](std::string_view line) { return iskra::words(line); })
                    .map([](std::string_view word) {
                      return std::pair{word, std::int64_t{1}};
                    })
                    .reduce_by_key(std::plus{}),
                weigh_pair);
}

std::string measure_whole_files(iskra::Context& context, const std::string& directory) {
  return digest(context.whole_text_files(directory), [](const auto& file) { return weight(file.second); });
}

/// DuckDB does not read bzip2.
std::string measure_bzip2_lines(const std::string& directory) {
  std::vector<fs::path> files = files_under(directory);
  std::erase_if(files, [](const fs::path& path) { return path.extension() != ".bz2"; });
  std::array<std::int64_t, 2> lines{};
  const std::int64_t bytes = on_two_threads([&](int thread) {
    std::int64_t own_bytes = 0;
    std::vector<char> buffer(std::size_t{1} << 16);
    for (auto i = static_cast<std::size_t>(thread); i < files.size(); i += 2) {
      const std::unique_ptr<BZFILE, void (*)(BZFILE*)> file(BZ2_bzopen(files[i].c_str(), "r"), BZ2_bzclose);
      if (!file) throw std::runtime_error("cannot open " + files[i].string());
      for (int got = 0; (got = BZ2_bzread(file.get(), buffer.data(), static_cast<int>(buffer.size()))) > 0;
           own_bytes += got) {
        lines[static_cast<std::size_t>(thread)] += std::count(buffer.begin(), buffer.begin() + got, '\n');
      }
    }
    return own_bytes;
  });
  return Digest{lines[0] + lines[1], bytes - lines[0] - lines[1]}.text();
}

}  // namespace

void add_text_files(Suite& suite) {
  using iskra::Compression;
  const std::int64_t bytes = 16 * suite.rows;
  const std::string lines = digest_sql("strlen(l)", lines_sql);
  const std::string words = digest_sql(
      "strlen(w) * (n & 1023)", fmt::format("(SELECT w, count(*) n FROM (SELECT unnest(string_split(l, ' ')) "
                                            "w FROM {}) WHERE w <> '' GROUP BY w)",
                                            lines_sql));
  add_on_corpus(suite, "lines", {bytes}, lines, measure_lines);
  add_on_corpus(suite, "words", {bytes}, words, count_words);
  add_on_corpus(suite, "words_in_long_lines", {.bytes = bytes, .least_line_bytes = 1 << 20}, words,
                count_words);
  add_on_corpus(suite, "words_in_cyrillic", {bytes, 8, Script::cyrillic}, words, count_words);
  add_on_corpus(suite, "words_in_chinese", {bytes, 8, Script::chinese}, words, count_words);
  add_on_corpus(suite, "2000_small_files", {bytes / 8, 2000}, lines, measure_lines);
  add_on_corpus(suite, "2000_whole_files", {bytes / 8, 2000},
                digest_sql("strlen(content)", "read_text('{}')"), measure_whole_files);
  add_on_corpus(suite, "gzip", {.bytes = bytes / 2, .compression = Compression::gzip}, lines, measure_lines);
  add_on_corpus(suite, "zstd", {.bytes = bytes, .compression = Compression::zstd}, lines, measure_lines);
  add_on_corpus(suite, "bzip2", {.bytes = bytes / 8, .compression = Compression::bzip2}, "", measure_lines,
                measure_bzip2_lines);
}

}  // namespace bench::wide
