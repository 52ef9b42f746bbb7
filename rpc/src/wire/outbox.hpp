#pragma once

#include "wire/link.hpp"

#include <iskra/actors/actor.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace iskra::detail {

class Environment;

/// The actor that writes one link's queue to its connection, on the loop of the link's lane. It writes the
/// hello at once, and the rest when the peer's hello has been accepted.
class Outbox final : public Actor {
 public:
  /// There is more to write, or more room.
  struct Flush {};
  struct Greeted {};

  Outbox(std::shared_ptr<Environment> environment, std::shared_ptr<Link> link,
         std::shared_ptr<Connection> connection, std::string hello);

  void receive(Flush);
  void receive(Greeted);

 private:
  void on_start() override { receive(Flush{}); }
  void on_stop() override;

  /// False if the connection takes no more for now.
  bool write_rest();

  const std::shared_ptr<Environment> environment_;
  const std::shared_ptr<Link> link_;
  const std::shared_ptr<Connection> connection_;
  std::string hello_;
  Chunks chunks_;
  std::size_t next_chunk_ = 0;
  std::string_view rest_;
  bool is_greeted_ = false;
  bool is_broken_ = false;
};

}  // namespace iskra::detail
