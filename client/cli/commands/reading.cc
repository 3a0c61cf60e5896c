#include "client/cli/commands/reading.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "client/cli/output/format.h"

namespace rdmad::cli {

absl::StatusOr<std::unique_ptr<Subscription>> Attach(const Session& session,
                                                     const std::string& name,
                                                     SubscribeOptions options) {
  // Neither a terminal nor a disk minds this delay, and large batches cost far less.
  options.gather_time = std::chrono::milliseconds(50);
  RDMAD_ASSIGN_OR_RETURN(auto subscription, session.client.Subscribe(name, options));
  if (!subscription->fallback_reason().ok()) {
    std::cerr << "note: payloads come inside the stream, which is slower: "
              << subscription->fallback_reason().message() << "\n";
  }
  if (subscription->attachment().reader_is_new()) {
    std::cerr << absl::StrFormat(
        "note: reader %s is new, and holds frames from now until `rdmactl delete %s --reader=%s`\n",
        subscription->attachment().reader(), name, subscription->attachment().reader());
  }
  return subscription;
}

void DaemonWatch::Look(const Subscription& subscription) {
  if (std::exchange(is_away_, subscription.is_daemon_away()) == subscription.is_daemon_away())
    return;
  std::cerr << (is_away_ ? "note: rdmad has gone; waiting for it to come back (--restart-timeout)\n"
                         : "note: rdmad is back\n");
}

void WarnOfStalls(std::span<const Event> events) {
  for (const Event& event : events) {
    if (event.kind == EventKind::kFailed || event.kind == EventKind::kBlocked) {
      std::cerr << "warning: " + FormatEvent(event) + "\n";
    }
  }
}

EndpointLosses EndpointLosses::Report(const Session& session, const std::string& name, uint64_t id,
                                      const absl::Status& outcome) {
  // Asking a daemon whose host has gone would take as long again.
  if (absl::IsUnavailable(outcome)) return {};
  const absl::StatusOr<v1::Endpoint> endpoint = session.client.GetEndpoint(name);
  if (!endpoint.ok() || endpoint->id() != id) return {};
  const v1::Stats& stats = endpoint->stats();
  EndpointLosses losses{.skipped_counts = stats.counter_missing_count()};
  // An RC peer repeats what is dropped.
  if (endpoint->transport() != v1::Endpoint::RC) losses.dropped_packets = AllDrops(stats);
  if (losses.dropped_packets > 0) {
    std::cerr << absl::StrFormat(
        "warning: since it was created or came back, %s has dropped packets: %s\n", name,
        FormatDrops(stats));
  }
  if (losses.skipped_counts > 0) {
    std::cerr << absl::StrFormat(
        "warning: since %s was created or came back, its sender's counter has skipped %d values\n",
        name, losses.skipped_counts);
  }
  return losses;
}

}  // namespace rdmad::cli
