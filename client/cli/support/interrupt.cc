#include "client/cli/support/interrupt.h"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>

namespace rdmad::cli {
namespace {

constexpr unsigned kSecondsToCleanUp = 30;

// Posting a semaphore is among the few things that a signal handler may do.
sem_t wake_up;
std::atomic<bool> signalled = false;

void SetHandler(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // What nohup or a shell has set to be ignored stays so.
    struct sigaction before {};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

void OnSignal(int /*signal*/) {
  if (signalled.exchange(true)) return;
  alarm(kSecondsToCleanUp);
  sem_post(&wake_up);
}

}  // namespace

Interrupt::Interrupt(std::function<void()> on_signal) {
  sem_init(&wake_up, 0, 0);
  SetHandler(OnSignal);
  thread_ = std::thread([this, on_signal = std::move(on_signal)] {
    while (sem_wait(&wake_up) != 0) {
    }
    happened_ = signalled.load();
    if (happened_) on_signal();
  });
}

Interrupt::~Interrupt() {
  // After a signal the process is on its way out, and `timeout` sends each one twice.
  if (!signalled) SetHandler(SIG_DFL);
  sem_post(&wake_up);
  thread_.join();
}

}  // namespace rdmad::cli
