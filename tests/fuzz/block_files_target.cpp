// A block that has gone to disk, and whose file has then been replaced.

#include "storage/fixtures.hpp"
#include "target.hpp"

namespace iskra::fuzz {
namespace {

constexpr std::size_t layouts = 3;

/// Plain frames, compressed ones, and a record that is cut across frames.
std::vector<test::Records> pieces_of(std::size_t layout) {
  if (layout == 0) return {test::noise_records(1, 3, 40), {}, {"last"}};
  if (layout == 1) return {test::Records(50, "one line, again and again"), {"short"}};
  return {{std::string(100 * test::kib, 'z')}};
}

struct Spilled {
  explicit Spilled(std::size_t layout)
      : pieces(pieces_of(layout)), block(test::make_block(store.blocks, pieces)) {
    store.evict_all();
    store.rewrite_files([&](const std::string& content) { original = content; });
  }

  test::Store store{test::mib};
  std::vector<test::Records> pieces;
  std::shared_ptr<const Block> block;
  std::string original;
};

const Spilled& spilled(std::size_t layout) {
  static const std::array<Spilled, layouts> all{Spilled(0), Spilled(1), Spilled(2)};
  return all.at(layout);
}

Inputs block_files_seeds() {
  Inputs inputs;
  for (std::size_t layout = 0; layout < layouts; ++layout)
    inputs.push_back(with_choice(layout, spilled(layout).original));
  return inputs;
}

bool read_block_files(std::string_view input) {
  const Spilled& written = spilled(take_choice(input, layouts));
  written.store.rewrite_files([&](std::string& content) { content = input; });
  bool is_whole = true;
  int piece = 0;
  for (const test::Records& records : written.pieces) {
    const auto read = [&] {
      invariant(test::read_records({{written.block, piece}}) == records,
                "a block reads as written, or not at all");
    };
    if (!is_accepted(read)) is_whole = false;
    ++piece;
  }
  return is_whole;
}

}  // namespace

Target block_files_target() { return {"block_files", block_files_seeds, read_block_files}; }

}  // namespace iskra::fuzz
