#include "actors/actor_job.hpp"

#include <iskra/actor_jobs.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <vector>

namespace simulate {
namespace {

using namespace iskra;
using namespace std::chrono_literals;

/// Each sender numbers its notes from 1.
struct Note {
  std::int64_t sender = 0;
  int number = 0;
};

struct Notes {
  static constexpr std::string_view type_name = "simulate.Notes";
  static constexpr int type_version = 1;

  std::map<std::int64_t, int> last_by_sender;
  int received = 0;
  bool saw_disorder = false;
  std::set<int> entries;
};

struct Report {
  Notes notes;
  std::string place;
  std::uint64_t object = 0;
};

struct Enter {
  using Reply = void;
  int entry = 0;
};

struct GetReport {
  using Reply = Report;
};

struct Throw {};
struct PassOn;

struct Ledger {
  using Messages = iskra::Messages<Note, Enter, GetReport, Throw, PassOn>;
};

struct PassOn {
  RpcEndpointRef<Ledger> to;
  std::int64_t sender = 0;
};

constexpr int notes_per_sender = 3;
constexpr int tasks = 3;

void send_notes(const RpcEndpointRef<Ledger>& to, std::int64_t sender) {
  for (int number = 1; number <= notes_per_sender; ++number) to.send(Note{sender, number});
}

template <class Self>
struct LedgerBase : ClusterEndpoint {
  using Messages = Ledger::Messages;

  Notes& notes() { return static_cast<Self*>(this)->held(); }
  void on_start() override { object = random()(); }
  void on_error(std::exception_ptr /*planned*/) override {}

  void receive(Note note) {
    notes().saw_disorder |= std::exchange(notes().last_by_sender[note.sender], note.number) >= note.number;
    ++notes().received;
  }
  void receive(Throw) { throw std::runtime_error("a planned error"); }
  void receive(PassOn order) { send_notes(order.to, order.sender); }
  Report receive_and_reply(GetReport) { return {notes(), env().self().name, object}; }

  Future<void> receive_and_reply(Enter enter) {
    notes().entries.insert(enter.entry);
    return detail::SavesState<Self> ? save_state() : ready_future();
  }

  std::uint64_t object = 0;
};

struct SavingLedger : LedgerBase<SavingLedger> {
  Notes& held() { return saved_state; }
  Notes saved_state;
};

struct PlainLedger : LedgerBase<PlainLedger> {
  Notes& held() { return in_memory; }
  Notes in_memory;
};

struct Subject {
  RpcEndpointRef<Ledger> actor;
  bool saves_state = false;
  OnError on_error = OnError::automatic;
  Report first;
  std::set<int> acknowledged;
  bool was_told_to_throw = false;
};

template <class E>
std::vector<RpcEndpointRef<Ledger>> spawn_some(const Actors& actors, const SpawnOptions& options,
                                               Random& random) {
  const auto count = static_cast<int>(2 + random.below(2));
  if (random.chance(0.4)) return {actors.spawn<E>(options).get()};
  if (random.chance(0.4)) {
    const ActorPool<E> pool = actors.spawn_pool<E>(options, count).get();
    return {pool.members().begin(), pool.members().end()};
  }
  const ShardedActors<E> group = actors.spawn_sharded<E>(options, count).get();
  return {group[0], group[1], group["two"]};
}

std::vector<Subject> spawn_subjects(Context& context, Random& random) {
  std::vector<Subject> subjects;
  for (auto left = 1 + random.below(3); left > 0; --left) {
    SpawnOptions options{
        .name = concat("ledger-", left),
        .supervision = {.on_error = static_cast<OnError>(random.below(4)), .max_restarts = 1000}};
    if (random.chance(0.1)) options.placement = Placement::on_driver();
    if (!subjects.empty() && random.chance(0.3)) options.placement = Placement::beside(subjects.back().actor);
    const bool saves_state = random.chance(0.6);
    const auto spawn = saves_state ? spawn_some<SavingLedger> : spawn_some<PlainLedger>;
    for (const auto& actor : spawn(context.actors(), options, random)) {
      subjects.push_back({actor, saves_state, options.supervision.on_error, actor.ask(GetReport{}).get()});
    }
  }
  return subjects;
}

class ActorJob {
 public:
  explicit ActorJob(Simulation& cluster) : cluster_(cluster), random_(cluster.random()()) {}

  ActorTally run() {
    subjects_ = cluster_.run(
        [random = Random(random_())](Context& context) mutable { return spawn_subjects(context, random); });
    if (random_.chance(0.85))
      cluster_.add_random_faults({.most_faults = 5, .within = 200ms, .within_messages = 120});
    for (auto round = 1 + random_.below(3); round > 0; --round) play_round();
    cluster_.heal();
    // Long enough for the driver to notice all that has happened.
    cluster_.run_for(1min);
    int received = 0;
    for (const Subject& subject : subjects_) received += check(subject);
    const bool was_calm =
        cluster_.drawn_faults().empty() && std::ranges::none_of(subjects_, &Subject::was_told_to_throw);
    cluster_.check(!was_calm || received == senders_ * notes_per_sender, "without faults no message is lost");
    cluster_.stop();
    for (const std::string& line : cluster_.left_overs())
      cluster_.check(false, "something is left behind: " + line);
    return tally_;
  }

 private:
  Subject& any() { return subjects_[random_.below(subjects_.size())]; }

  void play_round() {
    senders_ += tasks;
    Future<void> job = cluster_.start([actor = any().actor](Context& context) {
      context.range(0, tasks, 1, tasks).for_each([actor](std::int64_t) {
        send_notes(actor, TaskContext::current().task_id());
      });
    });
    std::vector<std::pair<Subject*, Future<void>>> asks;
    const int first_entry = entries_;
    for (auto step = 2 + random_.below(6); step > 0; --step) {
      Subject& subject = any();
      asks.emplace_back(&subject, subject.actor.ask(Enter{entries_++}, 20s));
      const bool passes_on = random_.chance(0.4);
      const bool throws = random_.chance(0.06);
      subject.was_told_to_throw |= throws;
      // A send waits while its actor has nowhere to run, and may give up.
      if (passes_on || throws) {
        cluster_
            .start([actor = subject.actor, order = PassOn{any().actor, -(senders_ += passes_on)}, passes_on,
                    throws](Context&) {
              if (passes_on) actor.send(order);
              if (throws) actor.send(Throw{});
            })
            .wait("a send");
      }
      cluster_.run_for(std::chrono::milliseconds(random_.below(20)));
    }
    for (int entry = first_entry; auto& [subject, ask] : asks) {
      ask.wait("an ask");
      ++(ask.error() ? tally_.failed_asks : tally_.acknowledged);
      if (!ask.error()) subject->acknowledged.insert(entry);
      ++entry;
    }
    job.wait("the tasks that send");
    cluster_.check(!job.error() || !cluster_.drawn_faults().empty(), "without faults the job succeeds");
  }

  /// Returns how many notes it has received.
  int check(const Subject& subject) {
    const std::string name(subject.actor.name());
    const bool restarts =
        subject.on_error == OnError::restart || (subject.saves_state && subject.on_error != OnError::stop);
    Future<Report> answer = subject.actor.ask(GetReport{});
    answer.wait("a report");
    if (answer.error()) {
      const std::string why = error_text(answer.error());
      const bool has_cause = subject.was_told_to_throw || !cluster_.drawn_faults().empty();
      cluster_.check(!restarts && has_cause && why.find("has died") != std::string::npos,
                     concat(name, " should answer: ", why));
      ++tally_.died;
      return 0;
    }
    const Report report = answer.get();
    tally_.restarted += report.object != subject.first.object;
    tally_.moved += report.place != subject.first.place;
    cluster_.check(restarts || report.object == subject.first.object,
                   name + " has restarted, though nobody asked for that");
    cluster_.check(!report.notes.saw_disorder, name + " got a message twice, or out of order");
    const bool may_have_forgotten = !subject.saves_state && report.object != subject.first.object;
    cluster_.check(may_have_forgotten || std::ranges::includes(report.notes.entries, subject.acknowledged),
                   name + " has forgotten what it acknowledged");
    return report.notes.received;
  }

  Simulation& cluster_;
  Random random_;
  std::vector<Subject> subjects_;
  int senders_ = 0;
  int entries_ = 0;
  ActorTally tally_{.jobs = 1};
};

}  // namespace

ActorTally& ActorTally::operator+=(const ActorTally& more) {
  for (const auto field : {&ActorTally::jobs, &ActorTally::acknowledged, &ActorTally::failed_asks,
                           &ActorTally::restarted, &ActorTally::moved, &ActorTally::died}) {
    this->*field += more.*field;
  }
  return *this;
}

std::string ActorTally::to_text() const {
  return concat(jobs, " actor jobs: ", acknowledged, " asks answered and ", failed_asks, " failed; ",
                restarted, " actors restarted, ", moved, " of them elsewhere, and ", died, " died\n");
}

SimulationOptions draw_actor_cluster(std::uint64_t seed) {
  Random random(seed, 1);
  SimulationOptions options{
      .seed = seed,
      .executors = static_cast<int>(random.below(5)),
      .cores = static_cast<int>(1 + random.below(2)),
      .conf = {{"spark.checkpoint.dir", "/checkpoints"}, {"spark.executor.maxNumFailures", "1000"}},
      .torn_writes = random.chance(0.5)};
  if (random.chance(0.6)) {
    options.conf.fill_from({{"spark.executor.heartbeatInterval", "2s"},
                            {"spark.network.timeout", "5s"},
                            {"spark.network.timeoutInterval", "2s"},
                            {"spark.rpc.askTimeout", "60s"}});
  }
  return options;
}

ActorTally run_actor_job(Simulation& cluster) { return ActorJob(cluster).run(); }

}  // namespace simulate
