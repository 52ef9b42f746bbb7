#include "deploy/yarn/reports.hpp"

#include <iskra/base/log.hpp>

#include <array>
#include <cstdio>

#include "deploy/yarn/application_master.hpp"
#include "http/client.hpp"

namespace iskra::detail::yarn {
namespace {

constexpr std::string_view log_page_path = "/node/containerlogs/";

ApplicationReport::State state_of(const wire::Report& report) {
  using enum ApplicationReport::State;
  if (!has_ended(report)) return report.state() == wire::Report::RUNNING ? running : waiting;
  if (report.final_status() == wire::KILLED) return killed;
  return report.state() == wire::Report::FINISHED && report.final_status() == wire::SUCCEEDED ? succeeded
                                                                                              : failed;
}

/// The NodeManager frames a log with a header, which gives its length, and a footer.
void copy_framed_log(http::Exchange& exchange) {
  constexpr std::string_view length_words = "LogLength:";
  std::size_t left = 0;
  for (int lines = 0;; ++lines) {
    const std::optional<std::string> line = exchange.read_line();
    if (!line || lines > 20) throw Error(ErrorKind::not_found, "the NodeManager's answer holds no log");
    if (line->starts_with("End of LogType:")) return;  // An empty log has no header.
    if (line->starts_with(length_words))
      left = std::strtoull(line->c_str() + length_words.size(), nullptr, 10);
    if (line->starts_with("LogContents:")) break;
  }
  std::array<char, 16 << 10> buffer{};
  while (left > 0) {
    const std::size_t got = exchange.read({buffer.data(), std::min(left, buffer.size())});
    if (got == 0 || std::fwrite(buffer.data(), 1, got, stdout) != got) break;
    left -= got;
  }
  (void)std::fflush(stdout);
}

}  // namespace

ApplicationReport translate(const wire::Report& report, const std::string& logs) {
  ApplicationReport told{.state = state_of(report)};
  if (told.state == ApplicationReport::State::succeeded) {
    told.exit_code = 0;
  } else if (told.state != ApplicationReport::State::running) {
    told.diagnostics = without_stack_trace(report.diagnostics());
    if (has_ended(report)) told.exit_code = exit_code_in(told.diagnostics);
  }
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty() && value != "N/A") told.details.emplace_back(name, value);
  };
  add("name", report.name());
  add("user", report.user());
  add("queue", report.queue());
  add("ApplicationMaster host", report.host());
  add("tracking URL", report.tracking_url());
  add("logs", logs);
  return told;
}

bool is_log_page(const std::string& url) { return url.find(log_page_path) != url.npos; }

void show_output(const std::string& log_page, const std::string& application) {
  try {
    if (!is_log_page(log_page)) throw Error(ErrorKind::not_found, "its container is not known");
    const std::size_t path = log_page.find(log_page_path);
    const std::string rest = log_page.substr(path + log_page_path.size());
    const std::string url = concat(log_page.substr(0, path), "/ws/v1/node/containers/",
                                   rest.substr(0, rest.find('/')), "/logs/stdout");
    const auto exchange = http::Client({.connect_timeout = std::chrono::seconds(3)}).open({.url = url});
    if (!exchange->head().is_ok()) {
      throw Error(ErrorKind::not_found, concat(http::origin_of(url), " answers ", exchange->head().status));
    }
    copy_framed_log(*exchange);
  } catch (const Error& error) {
    log_warning("the driver's output cannot be shown (", error.what(), "); try: yarn logs -applicationId ",
                application);
  }
}

}  // namespace iskra::detail::yarn
