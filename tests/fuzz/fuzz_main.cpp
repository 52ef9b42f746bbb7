// fuzz --target=NAME [libFuzzer's options] CORPUS_DIRECTORY | INPUT_FILE...

#include "target.hpp"

#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace {

iskra::fuzz::Target chosen{};

void write_seeds(const std::string& corpus) {
  const auto files = iskra::local_file_system();
  if (const auto status = files->status(corpus); status && !status->is_directory) return;
  files->create_directories(corpus);
  int number = 0;
  for (const std::string& seed : chosen.seeds())
    files->write_file(iskra::concat(corpus, "/seed-", number++), seed);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::span arguments(*argv + 1, static_cast<std::size_t>(*argc - 1));
  std::string names;
  for (const iskra::fuzz::Target& target : iskra::fuzz::all_targets()) {
    names += iskra::concat(' ', target.name);
    for (const char* argument : arguments) {
      if (argument == iskra::concat("--target=", target.name)) chosen = target;
    }
  }
  if (!chosen.run || arguments.back()[0] == '-') {
    std::fprintf(stderr, "usage: fuzz --target=NAME [-option=value...] CORPUS | FILE...\ntargets:%s\n",
                 names.c_str());
    std::exit(2);
  }
  iskra::set_log_level(iskra::LogLevel::off);
  write_seeds(arguments.back());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
