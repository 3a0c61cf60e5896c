#include "server/links/pairing.h"

#include <google/protobuf/util/message_differencer.h>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/checks.h"
#include "server/endpoints/named_endpoint.h"

namespace rdmad {

absl::Status Pairing::Turn::Connect(const Address& remote, const Partner& partner) const {
  const Generation generation = endpoint_.status().generation;
  {
    // First, so that whoever sees the connection sees whose it is.
    const std::lock_guard lock(pairing_.mutex_);
    pairing_.partner_ = partner;
    pairing_.partnered_at_ = generation;
  }
  absl::Status connected = endpoint_.Connect(remote, false, generation);
  if (!endpoint_.status().remote) {
    const std::lock_guard lock(pairing_.mutex_);
    pairing_.partnered_at_ = 0;
  }
  return connected;
}

uint64_t Pairing::Turn::EndLink() {
  const std::lock_guard lock(pairing_.mutex_);
  if (std::shared_ptr<Link> link = pairing_.BeginEra()) ended_.push_back(std::move(link));
  return pairing_.era_;
}

void Pairing::Turn::SetLink(std::shared_ptr<Link> link, const v1::Link& report) {
  const std::lock_guard lock(pairing_.mutex_);
  if (pairing_.ended_for_good_) {
    ended_.push_back(std::move(link));
    return;
  }
  pairing_.link_ = std::move(link);
  pairing_.report_ = report;
  pairing_.on_report_(report);
}

std::shared_ptr<Link> Pairing::BeginEra() {
  ++era_;
  if (link_ != nullptr) {
    report_.Clear();
    on_report_(report_);
  }
  return std::exchange(link_, nullptr);
}

Standing Pairing::StandingOf(const Endpoint& endpoint) const {
  Standing standing{{endpoint.status()}};
  const std::lock_guard lock(mutex_);
  if (standing.remote && partnered_at_ == standing.generation) standing.partner = partner_;
  standing.link = report_;
  standing.era = era_;
  return standing;
}

absl::StatusOr<Standing> Pairing::standing() const {
  Standing standing;
  RDMAD_RETURN_IF_ERROR(endpoint_.With({}, [&](Endpoint& endpoint) {
    standing = StandingOf(endpoint);
    return absl::OkStatus();
  }));
  return standing;
}

v1::Link Pairing::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

absl::Status Pairing::TakeTurn(std::optional<uint64_t> era,
                               const std::function<absl::Status(Turn&)>& action) {
  std::vector<std::shared_ptr<Link>> ended;
  std::unique_lock lock(turn_mutex_);
  absl::Status status = endpoint_.With({}, [&](Endpoint& endpoint) {
    Turn turn(*this, endpoint);
    const Standing before = turn.standing();
    if (era && era != before.era) {
      return absl::AbortedError(
          "it was reset, stopped or given another peer meanwhile; connect again");
    }
    absl::Status acted = action(turn);
    // A step that moved the endpoint and then failed would leave rdma_cm offering the old QPN.
    if (before.link.kind() == v1::Link::CM_LISTEN || before.link.kind() == v1::Link::CM_DIAL) {
      const Standing after = turn.standing();
      if (after.era == before.era && after.local.gid != before.local.gid) turn.EndLink();
    }
    ended = std::move(turn.ended_);
    return acted;
  });
  lock.unlock();
  for (const auto& link : ended) link->End();
  return status;
}

void Pairing::Report(uint64_t era, const std::function<void(v1::Link&)>& edit) {
  const std::lock_guard lock(mutex_);
  if (era != era_ || link_ == nullptr) return;
  const v1::Link before = report_;
  edit(report_);
  if (!google::protobuf::util::MessageDifferencer::Equals(before, report_)) on_report_(report_);
}

void Pairing::EndForGood() {
  std::unique_lock lock(mutex_);
  ended_for_good_ = true;
  const std::shared_ptr<Link> link = BeginEra();
  lock.unlock();
  WakeIf([](uint64_t, const Waiter&) { return true; });
  if (link != nullptr) link->End();
}

std::function<void()> Pairing::AwaitBreak(Generation generation, std::function<void()> wake) {
  std::unique_lock lock(mutex_);
  const uint64_t own_key = next_waiter_++;
  waiters_[own_key] = {generation, std::move(wake)};
  lock.unlock();
  OnChange();
  return [endpoint = endpoint_.weak_from_this(), own_key] {
    if (const auto alive = endpoint.lock()) {
      alive->pairing().WakeIf([&](uint64_t key, const Waiter&) { return key == own_key; });
    }
  };
}

void Pairing::OnChange() {
  std::unique_lock lock(mutex_);
  // Later ones may be about a generation that comes after the look below.
  const uint64_t end_key = next_waiter_;
  const std::shared_ptr<Link> link = link_;
  const bool awaited = !waiters_.empty();
  lock.unlock();
  if (link != nullptr) link->OnChange();
  if (!awaited) return;
  const absl::StatusOr<Standing> now = standing();
  WakeIf([&](uint64_t key, const Waiter& waiter) {
    return key < end_key && !(now.ok() && now->is_up() && now->generation == waiter.generation);
  });
}

void Pairing::WakeIf(const std::function<bool(uint64_t, const Waiter&)>& due) {
  std::vector<std::function<void()>> woken;
  std::unique_lock lock(mutex_);
  std::erase_if(waiters_, [&](const auto& entry) {
    if (!due(entry.first, entry.second)) return false;
    woken.push_back(entry.second.wake);
    return true;
  });
  lock.unlock();
  for (const auto& wake : woken) wake();
}

bool HasLiveLink(const Standing& standing) {
  return standing.link.state() == v1::Link::WAITING || standing.link.state() == v1::Link::UP;
}

absl::Status CheckFree(const Standing& standing) {
  RDMAD_RETURN_IF_ERROR(CheckUnconnected(standing));
  if (!HasLiveLink(standing)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the endpoint is waiting for a peer at %s; reset it first, or connect with replace",
      standing.link.target()));
}

}  // namespace rdmad
