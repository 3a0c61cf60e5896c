#include "client/cli/interrupt.h"

#include <semaphore.h>

#include <csignal>

namespace rdmad::cli {
namespace {

// Posting a semaphore is among the few things that a signal handler may do.
sem_t wake_up;
std::atomic<bool> signalled = false;

void SetHandler(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void OnSignal(int /*signal*/) {
  SetHandler(SIG_DFL);
  signalled = true;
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
  SetHandler(SIG_DFL);
  sem_post(&wake_up);
  thread_.join();
}

}  // namespace rdmad::cli
