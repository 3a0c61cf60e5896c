#include "client/cli/reading.h"

#include <iostream>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"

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
        options.reader, name, options.reader);
  }
  return subscription;
}

}  // namespace rdmad::cli
