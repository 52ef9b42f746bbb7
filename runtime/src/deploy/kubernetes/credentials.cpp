#include "deploy/kubernetes/credentials.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <iskra/base/error.hpp>
#include <iskra/base/log.hpp>
#include <iskra/io/file_system.hpp>

#include <array>

#include "config/values.hpp"
#include "deploy/kubernetes/json.hpp"
#include "deploy/process.hpp"

namespace iskra::detail::kubernetes {
namespace {

using namespace std::chrono_literals;

constexpr auto plugin_patience = 5min;  // Some wait for the user to sign in with a browser.
constexpr std::size_t most_plugin_bytes = 1 << 20;

/// Its stderr is ours, since that is where a plugin asks the user to sign in.
std::string run_plugin(const CredentialPlugin& plugin, const std::string& title,
                       const std::stop_token& stop) {
  PipeEnds output = make_pipe();
  const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::optional<Process> process;
  try {
    process.emplace(ProcessOptions{.program = plugin.command.front(),
                                   .argv = plugin.command,
                                   .environment = plugin.environment,
                                   .descriptors = {no_input.number(), output.writer.number()}});
  } catch (const Error& error) {
    throw Error(ErrorKind::refused, concat(title, ": ", error.what(), ". ", trim(plugin.install_hint)));
  }

  std::string text;
  const auto start = std::chrono::steady_clock::now();
  for (bool has_told = false;;) {
    const bool has_ended = process->has_ended();
    if (pollfd ready{output.reader.number(), POLLIN, 0}; poll(&ready, 1, has_ended ? 0 : 10) > 0) {
      std::array<char, 4096> piece{};
      const ssize_t size = read(ready.fd, piece.data(), piece.size());
      if (size > 0) text.append(piece.data(), static_cast<std::size_t>(size));
    } else if (has_ended) {
      break;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (stop.stop_requested()) throw Error(ErrorKind::cancelled, concat(title, " was cancelled"));
    if (text.size() > most_plugin_bytes) throw Error(ErrorKind::limit, concat(title, " printed over 1 MiB"));
    if (waited > plugin_patience) throw Error(ErrorKind::refused, concat(title, " did not end in 5 minutes"));
    if (waited > 10s && !std::exchange(has_told, true)) log_warning("waiting for ", title);
  }
  if (const int status = process->reap(); status != 0) {
    throw Error(ErrorKind::refused, concat(title, ' ', describe_exit(status)));
  }
  return text;
}

}  // namespace

Credentials::Credentials(Connection connection)
    : connection_(std::move(connection)), current_{http::Client(connection_.transport), connection_.token} {}

Credentials::Current Credentials::current(const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < fresh_until_) return current_;
  if (connection_.plugin) {
    ask_plugin(*connection_.plugin, stop);
  } else if (!connection_.token_file.empty()) {
    // The kubelet replaces a token at 80% of its life, which is at least ten minutes.
    current_.token = trim(local_file_system()->read_file(connection_.token_file));
    fresh_until_ = Clock::now() + 1min;
  }
  return current_;
}

bool Credentials::discard() {
  const std::lock_guard lock(mutex_);
  fresh_until_ = {};
  return connection_.plugin || !connection_.token_file.empty();
}

void Credentials::ask_plugin(const CredentialPlugin& plugin, const std::stop_token& stop) {
  const std::string title = concat("the kubeconfig's credential plugin ", quote(plugin.command.front()));
  const json::value answer = parse_json(run_plugin(plugin, title, stop), concat("the output of ", title));
  http::Options transport = connection_.transport;
  transport.client_certificate_pem = text_at(answer, "/status/clientCertificateData");
  transport.client_key_pem = text_at(answer, "/status/clientKeyData");
  const std::string token = text_at(answer, "/status/token");
  if (text_at(answer, "/apiVersion") != plugin.api_version ||
      (token.empty() && transport.client_key_pem.empty())) {
    throw Error(ErrorKind::refused, concat(title, " printed no ExecCredential of ", plugin.api_version,
                                           " with a token or a certificate"));
  }
  current_ = {http::Client(std::move(transport)), token};
  fresh_until_ =
      parse_timestamp(text_at(answer, "/status/expirationTimestamp")).value_or(Clock::time_point::max());
}

}  // namespace iskra::detail::kubernetes
