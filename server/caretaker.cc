#include "server/caretaker.h"

#include <spdlog/spdlog.h>

#include "base/status.h"
#include "base/text.h"

namespace rdmad {

Caretaker::Caretaker(Dataplane& dataplane, RingListener& rings, EndpointRegistry& registry)
    : dataplane_(dataplane), rings_(rings), registry_(registry) {
  Schedule(*pool_);
}

Caretaker::~Caretaker() {
  pool_.reset();
  if (dataplane_.keeps_endpoints()) MakeRound();
}

void Caretaker::Schedule(TaskPool& pool) {
  pool.PostAt(Clock::now() + std::chrono::seconds(1), [this, &pool] {
    MakeRound();
    Schedule(pool);
  });
}

void Caretaker::MakeRound() {
  const absl::Status tended = Tend();
  if (std::exchange(last_failure_, tended) == tended || tended.ok()) return;
  spdlog::error("the shared-memory folder is not up to date: {}", std::string(tended.message()));
}

absl::Status Caretaker::Tend() {
  RDMAD_RETURN_IF_ERROR(dataplane_.MendSharedFolder());
  RDMAD_ASSIGN_OR_RETURN(const uint64_t mend_count, rings_.Mend());
  const bool was_removed = mend_count != mend_count_;
  absl::Status noted;
  if (dataplane_.keeps_endpoints()) {
    for (const auto& endpoint : registry_.List("", SIZE_MAX))
      noted.Update(endpoint->Checkpoint(was_removed));
  }
  if (!was_removed || !noted.ok()) return noted;
  mend_count_ = mend_count;
  spdlog::warn(
      "\"{}\" was removed, and has been made again. Until the next restart, the older endpoints' "
      "new readers use gRPC, and a crash loses their frames. Run rdmad as a system user, or set "
      "RemoveIPC=no in logind.conf",
      Printable(dataplane_.shared_folder()->native()));
  return noted;
}

}  // namespace rdmad
