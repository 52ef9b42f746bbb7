// ping_pong: two actors, each on an executor, pass a count back and forth. See ping_pong.hpp.
#include "ping_pong.hpp"

#include <cstdio>

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& context) {
    const int hits = ping_pong::play(context, 1000);
    std::printf("the ball was hit %d times\n", hits);
    return hits == 2000 ? 0 : 1;
  });
}
