// With MISUSE set to a number, this must not compile, and the error must say what to do. See CMakeLists.txt.

#include <iskra/rpc/rpc_env.hpp>
#include <iskra/rpc/service.hpp>

#include <string>
#include <string_view>

namespace {

struct Offer {
  double score = 0;
};

struct Unlisted {};

struct Pointing {
  int* target = nullptr;
};

template <class M>
struct Taking : iskra::RpcEndpoint {
  using Messages = iskra::Messages<M>;
  void receive(M /*message*/) {}
};

struct Deaf : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Offer>;
};

struct Text {
  using Reply = int;
  std::string text;
};

struct Awaiting : iskra::RpcEndpoint {
  using Messages = iskra::Messages<Text>;

#if MISUSE == 7
  iskra::Future<int> receive_and_reply(const Text& message){
#else
  iskra::Future<int> receive_and_reply(Text message) {
#endif
#if MISUSE == 8
      co_await self(this).ask(Text{message.text});
#endif
  co_return co_await self(this).ask(message);
}
};  // namespace

}  // namespace

void use(iskra::RpcEnv& env) {
  const auto board = env.setup_endpoint<Taking<Offer>>({"board"});
  board.send(Offer{1});
  env.setup_endpoint<Awaiting>({"awaiting"});
#if MISUSE == 1
  board.send(Unlisted{});
#elif MISUSE == 2
  board.ask(Offer{}).get();
#elif MISUSE == 3
  env.setup_endpoint<Deaf>({"deaf"});
#elif MISUSE == 4
  env.setup_endpoint<Taking<Pointing>>({"pointing"});
#elif MISUSE == 5
  env.setup_endpoint<Taking<std::string_view>>({"viewing"});
#elif MISUSE == 6
  iskra::declare_messages<Taking<Offer>>();
#endif
}
