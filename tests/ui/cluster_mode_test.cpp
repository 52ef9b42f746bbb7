#include "status/store.hpp"
#include "ui/server.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <iomanip>
#include <sstream>
#include <string>

namespace iskra::detail::ui {
namespace {

/// Whether the kernel lists a socket that listens on the server's port at `address`, which is as in /proc.
bool listens_at(const Server& server, const std::string& address) {
  const std::string url = server.public_address();
  std::ostringstream row;
  row << address << ':' << std::uppercase << std::hex << std::setw(4) << std::setfill('0')
      << std::stoi(url.substr(url.rfind(':') + 1)) << " 00000000:0000 0A";
  std::ostringstream table;
  table << std::ifstream("/proc/net/tcp").rdbuf();
  return table.str().find(row.str()) != std::string::npos;
}

TEST_CASE(
    "in cluster mode the UI listens on every interface under the driver's name, unless told otherwise") {
  status::Store store;
  Conf conf{{"spark.ui.port", "0"}};
  const auto everywhere = start_server(conf, "node-7", true, store, {});
  CHECK(listens_at(*everywhere, "00000000"));
  CHECK(everywhere->public_address().starts_with("http://node-7:"));
  CHECK(everywhere->address().starts_with(everywhere->public_address() + "?token="));

  CHECK(listens_at(*start_server(conf, "node-7", false, store, {}), "0100007F"));
  conf.set("spark.iskra.ui.bindAddress", "127.0.0.1");
  CHECK(listens_at(*start_server(conf, "node-7", true, store, {}), "0100007F"));
}

}  // namespace
}  // namespace iskra::detail::ui
