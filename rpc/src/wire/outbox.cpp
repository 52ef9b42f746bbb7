#include "wire/outbox.hpp"

#include "env/environment.hpp"
#include "env/names.hpp"
#include "env/yield.hpp"

namespace iskra::detail {
namespace {

// Then the other actors of the loop get their turn.
constexpr int chunks_per_turn = 16;

}  // namespace

Outbox::Outbox(std::shared_ptr<Environment> environment, std::shared_ptr<Link> link,
               std::shared_ptr<Connection> connection, std::string hello)
    : environment_(std::move(environment)),
      link_(std::move(link)),
      connection_(std::move(connection)),
      hello_(std::move(hello)),
      rest_(hello_) {}

bool Outbox::write_rest() {
  try {
    while (!rest_.empty()) {
      const std::size_t written = connection_->write(rest_);
      if (written == 0) return false;
      rest_.remove_prefix(written);
    }
    return true;
  } catch (const Error& error) {
    is_broken_ = true;
    link_->abort({error.kind(), error.what()});
    return false;
  }
}

void Outbox::receive(Flush) {
  if (is_broken_) return;
  for (int left = chunks_per_turn; left > 0; --left) {
    if (!write_rest() || !is_greeted_) return;
    if (next_chunk_ == chunks_.size()) {
      link_->take(chunks_);
      next_chunk_ = 0;
      if (chunks_.empty()) return;
    }
    const Chunk& chunk = chunks_[next_chunk_++];
    rest_ = {chunk.bytes.get(), chunk.size};
  }
  send_after_others(self(this), Flush{});
}

void Outbox::receive(Greeted) {
  is_greeted_ = true;
  receive(Flush{});
}

void Outbox::on_stop() {
  std::uint64_t lost = 0;
  const bool is_within_chunk = !rest_.empty() && next_chunk_ != 0;
  for (std::size_t index = next_chunk_ - (is_within_chunk ? 1 : 0); index < chunks_.size(); ++index) {
    lost += chunks_[index].one_way_messages;
  }
  if (lost != 0)
    environment_->count_lost(lost, link_->lane(), describe(link_->peer()), link_->failure().cause);
}

}  // namespace iskra::detail
