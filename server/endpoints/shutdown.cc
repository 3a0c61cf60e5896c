#include "server/endpoints/shutdown.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/text.h"
#include "base/thread.h"

namespace rdmad {
namespace {

using Endpoints = std::span<const EndpointRegistry::Handle>;

constexpr size_t kMostAtOnce = 128;
constexpr std::chrono::milliseconds kLookAtReaders{5};

// Each step is several round trips to a worker, which are slow on a busy host but overlap well.
void ForEachAtOnce(Endpoints endpoints, const std::function<void(NamedEndpoint&)>& step) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < endpoints.size(); index = next++) step(*endpoints[index]);
  };
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < std::min(endpoints.size(), kMostAtOnce) && next < endpoints.size()) {
    absl::StatusOr<std::thread> helper = StartThread(work);
    if (!helper.ok()) break;
    helpers.push_back(*std::move(helper));
  }
  work();
  for (std::thread& helper : helpers) helper.join();
}

struct Backlog {
  bool is_kept = false;
  // The lossless ones with frames pending.
  std::vector<ReaderStats> readers;
};

Backlog BacklogOf(NamedEndpoint& named) {
  Backlog backlog;
  named
      .With({},
            [&](Endpoint& endpoint) {
              backlog = {endpoint.status().is_kept, endpoint.stats().readers};
              return absl::OkStatus();
            })
      .IgnoreError();
  std::erase_if(backlog.readers, [](const ReaderStats& reader) {
    return reader.kind == ReaderKind::kLossy || reader.pending == 0;
  });
  return backlog;
}

}  // namespace

void SuspendAll(Endpoints endpoints) { ForEachAtOnce(endpoints, &NamedEndpoint::Suspend); }

void AwaitReaders(Endpoints endpoints, Clock::time_point deadline) {
  for (const EndpointRegistry::Handle& endpoint : endpoints) {
    Backlog backlog = BacklogOf(*endpoint);
    while (std::ranges::any_of(backlog.readers, &ReaderStats::attached) &&
           Clock::now() < deadline) {
      std::this_thread::sleep_for(kLookAtReaders);
      backlog = BacklogOf(*endpoint);
    }
    for (const ReaderStats& reader : backlog.readers) {
      const bool is_named = reader.kind == ReaderKind::kNamed;
      if (is_named && backlog.is_kept) {
        spdlog::info("{}: keeping {} frames for reader {}", endpoint->name(), reader.pending,
                     Quote(reader.name));
      } else {
        spdlog::warn(
            "{}: discarding {} frames that reader {} has not released; to keep them, give {}",
            endpoint->name(), reader.pending, Quote(reader.name),
            is_named ? "rdmad a --name" : "the reader a name");
      }
    }
  }
}

void LeaveAll(Endpoints endpoints) {
  std::atomic<size_t> kept = 0;
  ForEachAtOnce(endpoints, [&](NamedEndpoint& endpoint) {
    const absl::StatusOr<bool> is_kept = endpoint.Leave();
    kept += is_kept.value_or(false);
    if (is_kept.ok()) return;
    spdlog::error("{}: it may not come back: {}", endpoint.name(),
                  std::string(is_kept.status().message()));
  });
  if (kept > 0) {
    spdlog::info("{} {} kept for the next start; see `rdmactl leftovers`", kept.load(),
                 kept == 1 ? "endpoint is" : "endpoints are");
  }
}

}  // namespace rdmad
