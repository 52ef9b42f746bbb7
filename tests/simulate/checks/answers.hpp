#pragma once

#include <iskra/io/file_system.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.hpp"

// Comparisons with the model. Each throws ErrorKind::check_failed.
namespace simulate {

inline constexpr const char* wrong_answer = "the answer differs from the model's";

void check_equal(const Rows& got, const Rows& wanted);
/// All the records, in as much order as is promised.
void check_rows(const Rows& got, const Expected& expected);
void check_partitions(const std::vector<Rows>& got, const Expected& expected);
/// What `take(count)` may give.
void check_first_rows(const Rows& got, std::size_t count, const Expected& expected);
/// No record that the model lacks, and unless they `may_repeat`, none more often than there.
void check_among(Rows got, const Expected& expected, bool may_repeat = false);

Rows sorted(Rows rows);

/// As save_as_text_file writes them.
std::string to_lines(const Rows& rows);
Row parse_line(std::string_view line);
Rows parse_lines(std::string_view text);

/// The directory holds `_SUCCESS`, each part once with its checksums, and nothing else.
void check_output(iskra::FileSystem& files, const std::string& directory, int partitions,
                  const Expected& expected, bool may_have_temporary);

}  // namespace simulate
