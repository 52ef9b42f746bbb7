#pragma once

#include <iskra/base/error.hpp>
#include <iskra/rpc/rpc_env.hpp>
#include <iskra/storage/block_messages.hpp>

#include "storage/block_table.hpp"
#include "storage/storage.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra::detail {

/// What another process is to send: the same pieces of each member.
struct Wanted {
  Bytes contact;
  BlockSet set;
  std::vector<std::int64_t> members;
  int first_piece = 0;
  int pieces = 1;
};

/// The holder did not deliver. Errors on this side, such as a full disk, keep their own types.
class TransferFailed : public Error {
 public:
  TransferFailed(ErrorKind kind, const std::string& message, std::size_t member)
      : Error(kind, message), member_(member) {}

  /// An index into Wanted::members.
  std::size_t member() const noexcept { return member_; }

 private:
  std::size_t member_;
};

/// The requests that bring what is wanted from one process, one at a time. It never waits.
class Transfer {
 public:
  /// A reply, whose slots count from the member with index `first_member`.
  struct Delivery {
    BlockData data;
    std::size_t first_member = 0;
  };

  Transfer(const RpcEnv& env, const StorageSettings& settings, Wanted wanted, std::uint32_t reply_bytes);

  const Wanted& wanted() const noexcept { return wanted_; }
  bool is_done() const noexcept { return member_ == wanted_.members.size(); }

  Future<BlockData> request();

  /// Takes the ready result of `request`. Empty if the request is to be made again. Throws TransferFailed.
  std::optional<Delivery> accept(Future<BlockData> reply);

 private:
  std::uint32_t pieces() const noexcept { return static_cast<std::uint32_t>(wanted_.pieces); }
  std::uint32_t members_to_ask() const noexcept;
  bool is_sound(const BlockData& data) const;
  void retry_or_fail(ErrorKind kind, const std::string& message);

  RpcEndpointRef<BlockServerProtocol> server_;
  RpcTimeout timeout_;
  int max_retries_;
  Wanted wanted_;
  std::uint32_t reply_bytes_;

  std::size_t member_ = 0;
  FetchPosition position_;  ///< Within that member.
  int failures_ = 0;
};

}  // namespace iskra::detail
