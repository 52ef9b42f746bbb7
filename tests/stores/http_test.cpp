#include <thread>

#include "http/client.hpp"
#include "stores/stores.hpp"

namespace iskra::test {
namespace {

namespace http = detail::http;

TEST_CASE("the HTTP client") {
  const BareEnvironment environment;
  static const Double server("echo");
  server.reset();
  const http::Client client({.max_body_bytes = 4 << 20});
  const http::Request get{.url = server.url() + "/a/../b?token=hush"};
  const http::RetryPolicy quickly{3, std::chrono::milliseconds(1)};

  SUBCASE("sends a URL as it stands, and keeps its connection") {
    const auto first = client.send(get);
    CHECK(first.body == "GET /a/../b?token=hush\n");
    const auto second = client.send({"PATCH", server.url(), {}, "body"});
    CHECK(second.body == "PATCH /\nbody");
    CHECK_FALSE(first.header("x-client-port").empty());
    CHECK(second.header("x-client-port") == first.header("x-client-port"));
  }
  SUBCASE("streams both ways") {
    const auto exchange = client.upload({"PUT", server.url()});
    const std::string long_line(3 << 20, 'x');
    for (const auto& piece : Strings{"one\n", "", long_line, "\n\nlast"}) CHECK(exchange->write(piece));
    CHECK(exchange->head().status == 200);
    for (const auto& line : Strings{"PUT /", "one", long_line, "", "last"})
      CHECK((exchange->read_line() == line));
    CHECK_FALSE(exchange->read_line());
  }
  SUBCASE("bounds a body, and notices one that is cut short") {
    const std::string body(5 << 20, 'x');
    check_fails(ErrorKind::limit, {server.url()}, [&] { client.send({"PUT", server.url(), {}, body}); });
    server.add_fault("GET", R"("cut": 3)");
    check_fails(ErrorKind::unreachable, {"broke off"}, [&] { client.send(get); });
  }
  SUBCASE("retries a busy server, a bounded number of times") {
    server.add_fault("GET", R"("status": 503, "times": 5)");
    CHECK(client.send(get, quickly).status == 503);
    const auto response = client.send(get, quickly);
    CHECK(response.status == 200);
    CHECK(response.was_resent);
    CHECK(server.take_requests().size() == 6);
  }
  SUBCASE("gives up on a silent server, and does not repeat the query") {
    server.add_fault("GET", R"("stall": true)");
    auto impatient = get;
    impatient.idle_timeout = std::chrono::milliseconds(50);
    CHECK_THROWS_WITH(client.send(impatient), (server.url() + " has been silent for 50 ms").c_str());
  }
  SUBCASE("is cancelled from another thread") {
    server.add_fault("GET", R"("stall": true)");
    std::stop_source source;
    const std::jthread canceller([&] {
      eventually([&] { return !server.take_requests().empty(); });
      source.request_stop();
    });
    check_fails(ErrorKind::cancelled, {server.url()},
                [&] { client.send({.url = get.url, .stop = source.get_token()}); });
  }
  SUBCASE("refuses a header that would become two, and other protocols") {
    check_fails(ErrorKind::invalid_argument, {"line break"}, [&] {
      client.send({"GET", get.url, {{"A", "b\r\nC: d"}}});
    });
    check_fails(ErrorKind::invalid_argument, {"file"},
                [&] { client.send({.url = "file://" + environment.home.write("x", "")}); });
    CHECK(http::origin_of("https://user:hush@host:1/path?query") == "https://host:1");
  }
}

TEST_CASE("the HTTP client takes its authority and its certificate from memory") {
  const BareEnvironment environment;
  const Double server("echo", {"--tls", environment.home / "pem", "--client-certificates"});
  const auto pem = environment.home.read("pem");
  const auto send = [&](const http::Options& options) {
    return http::Client(options).send({.url = "https://" + server.address()});
  };
  CHECK(send({pem, pem, pem}).is_ok());
  CHECK(send({pem, pem, pem, true, "double.invalid"}).is_ok());
  CHECK(send({"", pem, pem, false}).is_ok());
  check_fails(ErrorKind::refused, {"certificate"}, [&] { send({"", pem, pem}); });
  check_fails(ErrorKind::refused, {"other.invalid"}, [&] { send({pem, pem, pem, true, "other.invalid"}); });
  check_fails(ErrorKind::unreachable, {server.address()}, [&] { send({pem}); });
}

}  // namespace
}  // namespace iskra::test
