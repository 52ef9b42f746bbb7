// bench_actors [PART...]: times the features of actor jobs whose names contain a PART, each beside plain code
// that does the same: a queue between threads under a local master, and else a socket. Beside the cases that
// end in _tls, that socket is encrypted as Iskra's are.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <iskra/actor_jobs.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <map>

#include "plain_channel.hpp"
#include "support/temporary_directory.hpp"

namespace {

struct Put {
  std::string text;
};
struct PutAndTake {
  std::string text;
};

struct Tally : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Put, PutAndTake>;
  void receive(const Put& put) { total += std::ssize(put.text); }
  std::int64_t receive_and_reply(const PutAndTake& put) {
    return std::exchange(total, 0) + std::ssize(put.text);
  }
  std::int64_t total = 0;
};

struct Pour {
  iskra::RpcEndpointRef<Tally> tally;
  int messages = 0;
};
struct SetTimers {
  int timers = 0;
};

struct Worker : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Pour, SetTimers>;

  iskra::Future<std::int64_t> receive_and_reply(Pour pour) {
    for (int sent = 0; sent < pour.messages; ++sent) {
      auto credit = pour.tally.send(Put{"8 bytes."});
      co_await credit;
    }
    auto taken = pour.tally.ask(PutAndTake{});
    co_return co_await taken;
  }

  iskra::Future<std::int64_t> receive_and_reply(SetTimers set) {
    fired = 0;
    done = {};
    for (int timer = 0; timer < set.timers; ++timer) {
      after(std::chrono::nanoseconds(timer % 1000), [this, set] {
        if (++fired == set.timers) done.set_value(fired);
      }).detach();
    }
    return done.future();
  }

  std::int64_t fired = 0;
  iskra::Promise<std::int64_t> done;
};

struct Count {
  static constexpr std::string_view type_name = "bench.Count";
  static constexpr int type_version = 1;
  std::int64_t value = 0;
};

struct Saver : iskra::ClusterEndpoint {
  using Messages = iskra::Messages<PutAndTake>;
  iskra::Future<std::int64_t> receive_and_reply(const PutAndTake& put) {
    ++saved_state.value;
    return reply_when_saved<std::int64_t>(std::ssize(put.text));
  }
  Count saved_state;
};

using Work = std::function<std::int64_t()>;

class Bench {
 public:
  explicit Bench(iskra::Context& context) : context_(context) {}

  void messages(std::size_t bytes, int sends, int asks) {
    const std::string text(bytes, 'x');
    const auto beside = [&](bench::PlainChannel& plain, std::string_view suffix) {
      compare(
          fmt::format("send_{}{}", bytes, suffix), sends, [&] { return pour_from_thread(text, sends); },
          plain_sends(plain, text, sends));
      compare(fmt::format("ask_{}{}", bytes, suffix), asks,
              repeat(asks, [&] { return tally_.ask(PutAndTake{text}).get(); }),
              repeat(asks, [&] { return plain.ask(text); }));
    };
    beside(*plain_, "");
    if (!is_local()) beside(*bench::plain_tls_socket(), "_tls");
  }

  void senders(int actors, int sends) {
    const std::string name = fmt::format("senders_{}", actors);
    if (!is_chosen(name)) return;
    const auto pool =
        context_.actors()
            .spawn_pool<Worker>({.name = name, .placement = iskra::Placement::on_driver()}, actors)
            .get();
    compare(
        name, sends,
        [&] {
          return sum(pool.gather(Pour{tally_, sends / actors}).get());
        },
        plain_sends(*plain_, word_, sends));
    context_.actors().stop(pool).get();
  }

  void tasks(int partitions, int sends) {
    const auto pour = [&] {
      context_.range(0, sends, 1, partitions).for_each([tally = tally_](std::int64_t) {
        tally.send(Put{"8 bytes."});
      });
      return tally_.ask(PutAndTake{}).get();
    };
    compare(fmt::format("tasks_{}", partitions), sends, pour, plain_sends(*plain_, word_, sends));
  }

  void sharded(int keys, int sends) {
    const std::string name = fmt::format("sharded_{}", keys);
    if (!is_chosen(name)) return;
    const auto group = context_.actors().spawn_sharded<Tally>({.name = name}, 16).get();
    const auto spray = [&] {
      for (int sent = 0; sent < sends; ++sent) group[sent % keys].send(Put{word_});
      std::vector<iskra::Future<std::int64_t>> totals;
      totals.reserve(static_cast<std::size_t>(keys));
      for (int key = 0; key < keys; ++key) totals.push_back(group[key].ask(PutAndTake{}));
      std::int64_t total = 0;
      for (auto& one : totals) total += one.get();
      return total;
    };
    const auto channel = new_channel();
    compare(name, sends, spray, [&] {
      for (int sent = 0; sent < sends; ++sent) channel->send_to(sent % keys, word_);
      return channel->ask("");
    });
    context_.actors().stop(group).get();
  }

  void gather(int members, int rounds) {
    if (!is_chosen("gather")) return;
    const auto pool = context_.actors().spawn_pool<Tally>({.name = "gather"}, members).get();
    compare("gather", members * rounds,
            repeat(rounds, [&] { return sum(pool.gather(PutAndTake{word_}).get()); }),
            repeat(members * rounds, [&] { return plain_->ask(word_); }));
    context_.actors().stop(pool).get();
  }

  void lives(int actors) {
    const auto live = [&] {
      const auto tally = context_.spawn<Tally>("brief");
      const std::int64_t total = tally.ask(PutAndTake{word_}).get();
      context_.actors().stop(tally).get();
      return total;
    };
    compare("spawn_ask_stop", actors, repeat(actors, live),
            repeat(actors, [&] { return new_channel()->ask(word_); }));
  }

  void lookups(int count) {
    const auto look_up = [&] {
      return context_.actors().lookup<Tally>("tally").get() ? std::ssize(word_) : 0;
    };
    compare("lookup", count, repeat(count, look_up), repeat(count, [&] { return plain_->ask(word_); }));
  }

  void timers(int count) {
    const auto worker = context_.spawn<Worker>("timers");
    const auto plain = [count] {
      std::int64_t fired = 0;
      std::multimap<std::chrono::steady_clock::time_point, std::function<void()>> due;
      for (int timer = 0; timer < count; ++timer) {
        due.emplace(std::chrono::steady_clock::now() + std::chrono::nanoseconds(timer % 1000),
                    [&] { ++fired; });
      }
      while (!due.empty()) {
        if (due.begin()->first <= std::chrono::steady_clock::now()) due.extract(due.begin()).mapped()();
      }
      return fired;
    };
    compare(
        "timers", count, [&] { return worker.ask(SetTimers{count}).get(); }, plain);
  }

  void saves(int count) {
    if (!is_chosen("save_state")) return;
    const iskra::test::TemporaryDirectory directory;
    context_.set_checkpoint_dir(directory.path());
    const auto saver = context_.spawn<Saver>("saver");
    const auto plain = [&] {
      const std::string draft = directory.path() + "/draft";
      std::ofstream(draft) << word_;
      sync_path(draft);
      std::rename(draft.c_str(), (directory.path() + "/state").c_str());
      sync_path(directory.path());
      return plain_->ask(word_);
    };
    compare("save_state", count, repeat(count, [&] { return saver.ask(PutAndTake{word_}).get(); }),
            repeat(count, plain));
    context_.actors().stop(saver).get();
  }

 private:
  static void sync_path(const std::string& path) {
    const int descriptor = open(path.c_str(), O_RDONLY);
    fsync(descriptor);
    close(descriptor);
  }

  static std::int64_t sum(const std::vector<std::int64_t>& totals) {
    return std::accumulate(totals.begin(), totals.end(), std::int64_t{0});
  }

  static Work repeat(int times, Work work) {
    return [times, work = std::move(work)] {
      std::int64_t total = 0;
      for (int time = 0; time < times; ++time) total += work();
      return total;
    };
  }

  /// The best of three runs, and the check.
  static std::pair<double, std::int64_t> time(const Work& work) {
    std::chrono::duration<double> best = std::chrono::hours(1);
    std::int64_t check = 0;
    for (int run = 0; run < 3; ++run) {
      const auto start = std::chrono::steady_clock::now();
      check = work();
      best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
    }
    return {best.count(), check};
  }

  bool is_local() const {
    const std::string master = context_.conf().get("spark.master");
    return master == "local" || master.starts_with("local[");
  }

  std::unique_ptr<bench::PlainChannel> new_channel() const {
    return is_local() ? bench::plain_queue() : bench::plain_socket();
  }

  std::int64_t pour_from_thread(const std::string& text, int sends) const {
    for (int sent = 0; sent < sends; ++sent) tally_.send(Put{text});
    return tally_.ask(PutAndTake{}).get();
  }

  static Work plain_sends(bench::PlainChannel& plain, const std::string& text, int sends) {
    return [&plain, &text, sends] {
      for (int sent = 0; sent < sends; ++sent) plain.send(text);
      return plain.ask("");
    };
  }

  bool is_chosen(std::string_view name) const {
    const auto& parts = context_.arguments();
    return parts.empty() ||
           std::ranges::any_of(parts, [&](const std::string& part) { return name.find(part) != name.npos; });
  }

  void compare(const std::string& name, int count, const Work& ours, const Work& plain) const {
    if (!is_chosen(name)) return;
    const auto [our_seconds, our_check] = time(ours);
    const auto [plain_seconds, plain_check] = time(plain);
    if (our_check != plain_check) {
      throw std::runtime_error(fmt::format("{} gave {}, and plain code {}", name, our_check, plain_check));
    }
    fmt::print("{:18} {:12.3f} us each, plain {:12.3f} us: {:5.2f} times as long\n", name,
               our_seconds * 1e6 / count, plain_seconds * 1e6 / count, our_seconds / plain_seconds);
    std::fflush(stdout);
  }

  iskra::Context& context_;
  const std::string word_ = "8 bytes.";
  const iskra::RpcEndpointRef<Tally> tally_ = context_.spawn<Tally>("tally");
  const std::unique_ptr<bench::PlainChannel> plain_ = new_channel();
};

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    Bench bench(context);
    bench.messages(8, 500'000, 2'000);
    bench.messages(1 << 10, 100'000, 2'000);
    bench.messages(64 << 10, 2'000, 1'000);
    bench.messages(1 << 20, 200, 100);
    bench.messages(64 << 20, 3, 3);
    for (const int senders : {1, 1'000}) bench.senders(senders, 500'000);
    for (const int partitions : {2, 1'000}) bench.tasks(partitions, 500'000);
    for (const int keys : {1'000, 100'000}) bench.sharded(keys, 500'000);
    bench.gather(16, 200);
    bench.lives(200);
    bench.lookups(2'000);
    bench.timers(200'000);
    bench.saves(50);
  });
}
