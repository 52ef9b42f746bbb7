// visits [LOGS USERS OUTPUT]: groups each user's requests into visits, and saves those as JSON Lines.
// LOGS are access logs in the Common Log Format, gzipped or not. USERS is a CSV file with the columns name
// and country. Without arguments it makes both up, under ./visits-example.
#include <iskra/iskra.hpp>

#include <algorithm>
#include <ctime>
#include <iostream>

namespace {

using Seconds = std::int64_t;

/// A longer pause starts another visit.
constexpr Seconds longest_pause = 1800;

struct User {
  static constexpr std::array field_names{"name", "country"};
  std::string name;
  std::string country;
};

struct Visit {
  static constexpr std::array field_names{"user", "country", "start", "seconds", "requests"};
  std::string user;
  std::optional<std::string> country;
  Seconds start = 0;
  Seconds seconds = 0;
  int requests = 0;
};

/// The user and the time of: 192.0.2.1 - ada [10/Oct/2025:13:55:36 -0700] "GET / HTTP/1.1" 200 2326
std::optional<std::pair<std::string_view, Seconds>> parse(std::string_view line) {
  const auto fields = iskra::words(line.substr(0, line.find('[')));
  if (std::distance(fields.begin(), fields.end()) != 3) return std::nullopt;
  const std::string_view user = *std::next(fields.begin(), 2);
  const std::string stamp(line.substr(std::min(line.find('['), line.size()), 28));
  std::tm time{};
  if (user == "-" || strptime(stamp.c_str(), "[%d/%b/%Y:%T %z]", &time) == nullptr) return std::nullopt;
  const Seconds offset = time.tm_gmtoff;
  return std::pair{user, timegm(&time) - offset};
}

std::vector<Visit> split_into_visits(
    std::pair<std::string, std::pair<std::vector<Seconds>, std::optional<std::string>>> user) {
  auto& [times, country] = user.second;
  std::ranges::sort(times);
  std::vector<Visit> visits;
  for (const Seconds time : times) {
    if (visits.empty() || time - visits.back().start - visits.back().seconds > longest_pause) {
      visits.push_back({user.first, country, time});
    }
    visits.back().seconds = time - visits.back().start;
    ++visits.back().requests;
  }
  return visits;
}

std::vector<std::string> make_up_input(iskra::Context& context) {
  const auto request = [](std::int64_t i) {
    return "192.0.2.1 - user" + std::to_string(i % 5) + " [10/Oct/2025:" + std::to_string(10 + i % 12) + ":" +
           std::to_string(10 + i % 17) + ":00 +0000] \"GET / HTTP/1.1\" 200 512";
  };
  constexpr auto replace = iskra::SaveMode::replace;
  context.range(1000).map(request).save_as_text_file("visits-example/logs",
                                                     {replace, iskra::Compression::gzip});
  context.parallelize({User{"user0", "Poland"}, User{"user1", "Peru"}})
      .save_as_csv_file("visits-example/users", {.mode = replace});
  return {"visits-example/logs", "visits-example/users", "visits-example/visits"};
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const bool is_made_up = context.arguments().empty();
    const auto paths = is_made_up ? make_up_input(context) : context.arguments();
    if (paths.size() != 3) throw std::invalid_argument("usage: visits [LOGS USERS OUTPUT]");

    const auto skipped = context.accumulator<long>();
    const auto requests = context.text_file(paths[0]).flat_map([skipped](std::string_view line) {
      const auto request = parse(line);
      if (!request) skipped.add(1);
      return request;
    });
    const auto countries = context.csv_file<User>(paths[1]).map([](User user) {
      return std::pair{std::move(user.name), std::move(user.country)};
    });
    requests.group_by_key()
        .left_outer_join(countries)
        .flat_map(iskra::fn<split_into_visits>)
        .save_as_json_lines_file(paths[2], {is_made_up ? iskra::SaveMode::replace : iskra::SaveMode::create});

    std::cout << "Saved the visits under " << paths[2] << "; " << skipped.value()
              << " lines had no user or no time\n";
  });
}
