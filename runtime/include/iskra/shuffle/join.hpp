#pragma once

#include <iskra/shuffle/piece_queue.hpp>
#include <iskra/shuffle/record_list.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace iskra::detail {

/// Which inputs' pairs come out of a join even without a partner.
struct JoinKind {
  bool keeps_left = false;
  bool keeps_right = false;
};

template <class V, bool may_be_missing>
using JoinedValue = std::conditional_t<may_be_missing, std::optional<V>, V>;

template <class K, class V, class W, JoinKind kind>
using Joined = std::pair<K, std::pair<JoinedValue<V, kind.keeps_right>, JoinedValue<W, kind.keeps_left>>>;

/// Joins one piece: holds one side by key, and streams the other past it. If the held side is too large
/// and splitting cannot help, it is held a part at a time, and the other side is read once for each part.
template <class K, class Held, class Streamed, class Output, bool holds_left, bool keeps_held,
          bool keeps_streamed>
class PieceJoin {
 public:
  explicit PieceJoin(TaskContext& task) : task_(task), memory_(task.blocks()) {}

  /// False if the piece should be split first, and then this join is of no more use.
  bool start(const Piece& held, const Piece& streamed, int level) {
    held_input_ = read_piece<std::pair<KeyView<K>, Held>>(task_, held);
    hold_next_part();
    if (held_input_ && index_.size() > 1 && level < deepest_level) return false;
    streamed_piece_ = streamed;
    const bool tracks_matches = keeps_streamed && held_input_;
    matched_earlier_.assign(tracks_matches ? count_records(streamed) : 0, false);
    begin_pass();
    return true;
  }

  std::span<Output> next(Batch<Output>& batch) {
    while (streamed_input_) {
      task_.check_cancelled();
      if (position_ == streamed_.size() && !pull_streamed()) {
        if (const auto unmatched = emit_unmatched_held(batch); !unmatched.empty()) return unmatched;
        end_pass();
      } else if (const auto matches = emit_matches(batch); !matches.empty()) {
        return matches;
      }
    }
    return {};
  }

 private:
  using StreamedPair = std::pair<KeyView<K>, KeyView<Streamed>>;

  void hold_next_part() {
    index_.clear();
    held_.clear();
    while (held_input_) {
      const auto records = held_input_->next();
      if (records.empty()) {
        held_input_.reset();
        break;
      }
      held_.add(records, keys_, index_);
      const std::size_t bytes = index_.memory_bytes() + held_.memory_bytes();
      if (bytes > memory_.size() && !memory_.try_resize(bytes)) break;
    }
    held_.groups.seal(index_.size());
  }

  void begin_pass() {
    if (keeps_held) key_matched_.assign(index_.size(), false);
    next_unmatched_ = 0;
    passed_ = 0;
    streamed_ = {};
    position_ = 0;
    streamed_input_ = read_piece<StreamedPair>(task_, streamed_piece_);
  }

  void end_pass() {
    if (held_input_) {
      hold_next_part();
      begin_pass();
    } else {
      streamed_input_.reset();
      streamed_piece_.clear();
    }
  }

  bool pull_streamed() {
    passed_ += streamed_.size();
    streamed_ = pull(*streamed_input_);
    position_ = 0;
    keys_.load(streamed_);
    index_.find(keys_, ids_.data());
    return !streamed_.empty();
  }

  std::span<Output> emit_matches(Batch<Output>& batch) {
    const std::span<Output> slots = batch.start(streamed_.size() + partners_done_);
    const std::span<Pulled<StreamedPair>> streamed = streamed_;
    if constexpr (!holds_heap<Output> && !keeps_held && !keeps_streamed) {
      if (held_.groups.is_one_to_one() && index_.size() > 0 && slots.size() == streamed.size()) {
        position_ = streamed.size();
        return slots.first(emit_only_partners(streamed.data(), slots.data(), streamed.size()));
      }
    }
    std::size_t used = 0;
    std::size_t i = position_;
    std::uint32_t done = partners_done_;
    for (bool has_room = true; has_room && used < slots.size() && i < streamed.size();) {
      Output& slot = slots[used];
      auto& [key, value] = streamed[i];
      if (const KeyId id = ids_[i]; id != KeyIndex::absent) {
        note_match(id, i);
        const std::uint32_t position = held_.groups.begin(id) + done;
        copy_held(held_.groups.record(position), slot);
        const bool is_last_partner = position + 1 == held_.groups.end(id);
        done = is_last_partner ? 0 : done + 1;
        i += is_last_partner ? 1 : 0;
      } else if (!is_finally_unmatched(i++)) {
        continue;
      } else if constexpr (keeps_streamed) {
        held_part(slot).reset();
      }
      pass_on(key, slot.first, done == 0);
      pass_on(value, present<keeps_held>(streamed_part(slot)), done == 0);
      has_room = batch.has_room_after(slot);
      ++used;
    }
    position_ = i;
    partners_done_ = done;
    return slots.first(used);
  }

  /// The usual join, on a key that the held side has once, with no branch on whether a record matches.
  std::size_t emit_only_partners(const StreamedPair* __restrict records, Output* __restrict slots,
                                 std::size_t count) const {
    Output* slot = slots;
    for (std::size_t i = 0; i < count; ++i) {
      const bool matches = ids_[i] != KeyIndex::absent;
      slot->first = records[i].first;
      streamed_part(*slot) = records[i].second;
      copy_held(matches ? ids_[i] : 0, *slot);
      slot += matches ? 1 : 0;
    }
    return static_cast<std::size_t>(slot - slots);
  }

  /// Each pass decodes the streamed side anew, so a record's last match may take its heap.
  template <class Field, class Target>
  static void pass_on(Field& field, Target& target, [[maybe_unused]] bool is_last_use) {
    if constexpr (std::is_same_v<Field, std::string_view>) {
      set_text(target, field);
    } else {
      if constexpr (holds_heap<std::remove_const_t<Field>>) {
        if (is_last_use) return std::swap(field, target);
      }
      target = field;
    }
  }

  void note_match([[maybe_unused]] KeyId key, [[maybe_unused]] std::size_t i) {
    if constexpr (keeps_held) key_matched_[key] = true;
    if constexpr (keeps_streamed) {
      if (held_input_) matched_earlier_[passed_ + i] = true;
    }
  }

  bool is_finally_unmatched(std::size_t i) const {
    return keeps_streamed && !held_input_ && (matched_earlier_.empty() || !matched_earlier_[passed_ + i]);
  }

  std::span<Output> emit_unmatched_held([[maybe_unused]] Batch<Output>& batch) {
    if constexpr (keeps_held) {
      const std::span<Output> slots = batch.start(held_.values.size() - next_unmatched_);
      std::size_t used = 0;
      for (bool has_room = true; has_room && used < slots.size() && next_unmatched_ < held_.values.size();
           ++next_unmatched_) {
        const KeyId key = held_.groups.key_of(next_unmatched_);
        if (key_matched_[key]) continue;
        Output& slot = slots[used++];
        index_.load_key(key, slot.first);
        copy_held(next_unmatched_, slot);
        streamed_part(slot).reset();
        has_room = batch.has_room_after(slot);
      }
      return slots.first(used);
    }
    return {};
  }

  void copy_held(std::size_t record, Output& slot) const {
    held_.values.copy_to(record, present<keeps_streamed>(held_part(slot)));
  }

  static auto& held_part(Output& slot) { return std::get < holds_left ? 0 : 1 > (slot.second); }
  static auto& streamed_part(Output& slot) { return std::get < holds_left ? 1 : 0 > (slot.second); }

  template <bool may_be_missing, class Part>
  static auto& present(Part& part) {
    if constexpr (may_be_missing) {
      if (!part) part.emplace(typename Part::value_type{});
      return *part;
    } else {
      return part;
    }
  }

  TaskContext& task_;
  MemoryReservation memory_;
  KeyBatch keys_;
  PerRecord<KeyId> ids_;

  StreamPtr<std::pair<KeyView<K>, Held>> held_input_;  // Null once its last part is held.
  KeyIndex index_{key_form<K>};
  GroupedValues<Held> held_;
  std::vector<bool> key_matched_;
  std::size_t next_unmatched_ = 0;

  Piece streamed_piece_;
  StreamPtr<StreamedPair> streamed_input_;  // Null once the piece is done.
  std::span<Pulled<StreamedPair>> streamed_;
  std::size_t passed_ = 0;
  std::size_t position_ = 0;
  std::uint32_t partners_done_ = 0;
  std::vector<bool> matched_earlier_;
};

/// Joins piece by piece, holding the smaller side of each. So a key with most of one input's records
/// is only ever streamed.
template <class K, class V, class W, JoinKind kind>
class JoinStream final : public Stream<Joined<K, V, W, kind>> {
 public:
  using Output = Joined<K, V, W, kind>;

  JoinStream(const Partition& partition, int pieces) : task_(partition.task()) {
    queue_.add_inputs<K, V, W>(partition, pieces);
  }

  std::span<Output> next() override {
    while (true) {
      const auto joined = holding_left_    ? holding_left_->next(batch_)
                          : holding_right_ ? holding_right_->next(batch_)
                                           : std::span<Output>();
      if (!joined.empty() || queue_.empty()) return joined;
      PieceQueue::Item item = queue_.pop();
      const Piece& left = item.sides[0];
      const Piece& right = item.sides[1];
      if ((left.empty() && !kind.keeps_right) || (right.empty() && !kind.keeps_left)) continue;
      const bool fits = count_bytes(left) < count_bytes(right)
                            ? start(holding_left_, holding_right_, left, right, item.level)
                            : start(holding_right_, holding_left_, right, left, item.level);
      if (!fits) queue_.split<K, V, W>(task_, std::move(item));
    }
  }

 private:
  template <class Join, class Unused>
  bool start(std::unique_ptr<Join>& join, std::unique_ptr<Unused>& unused, const Piece& held,
             const Piece& streamed, int level) {
    unused.reset();
    if (!join) join = std::make_unique<Join>(task_);
    if (!join->start(held, streamed, level)) join.reset();
    return join != nullptr;
  }

  TaskContext& task_;
  PieceQueue queue_;
  std::unique_ptr<PieceJoin<K, V, W, Output, true, kind.keeps_left, kind.keeps_right>> holding_left_;
  std::unique_ptr<PieceJoin<K, W, V, Output, false, kind.keeps_right, kind.keeps_left>> holding_right_;
  Batch<Output> batch_;
};

}  // namespace iskra::detail
