#include "server/endpoints/connection_control.h"

#include <google/protobuf/util/message_differencer.h>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/endpoint_checks.h"
#include "server/endpoints/named_endpoint.h"

namespace rdmad {

absl::Status ConnectionControl::Transaction::Connect(const Address& remote,
                                                     const Partner& partner) const {
  const Generation generation = endpoint_.status().generation;
  {
    // First, so that whoever sees the connection sees whose it is.
    const std::lock_guard lock(connection_.mutex_);
    connection_.partner_ = partner;
    connection_.partnered_at_ = generation;
  }
  absl::Status connected = endpoint_.Connect(remote, false, generation);
  if (!endpoint_.status().remote) {
    const std::lock_guard lock(connection_.mutex_);
    connection_.partnered_at_ = 0;
  }
  return connected;
}

uint64_t ConnectionControl::Transaction::EndLink() {
  const std::lock_guard lock(connection_.mutex_);
  if (std::shared_ptr<Link> link = connection_.BeginEra()) ended_.push_back(std::move(link));
  return connection_.era_;
}

void ConnectionControl::Transaction::SetLink(std::shared_ptr<Link> link, const v1::Link& report) {
  const std::lock_guard lock(connection_.mutex_);
  if (connection_.ended_for_good_) {
    ended_.push_back(std::move(link));
    return;
  }
  connection_.link_ = std::move(link);
  connection_.report_ = report;
  connection_.on_report_(report);
}

std::shared_ptr<Link> ConnectionControl::BeginEra() {
  ++era_;
  if (link_ != nullptr) {
    report_.Clear();
    on_report_(report_);
  }
  return std::exchange(link_, nullptr);
}

ConnectionState ConnectionControl::StateOf(const Endpoint& endpoint) const {
  ConnectionState now{{endpoint.status()}};
  const std::lock_guard lock(mutex_);
  if (now.remote && partnered_at_ == now.generation) now.partner = partner_;
  now.link = report_;
  now.era = era_;
  return now;
}

absl::StatusOr<ConnectionState> ConnectionControl::state() const {
  ConnectionState now;
  RDMAD_RETURN_IF_ERROR(endpoint_.With({}, [&](Endpoint& endpoint) {
    now = StateOf(endpoint);
    return absl::OkStatus();
  }));
  return now;
}

v1::Link ConnectionControl::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

absl::Status ConnectionControl::Transact(std::optional<uint64_t> era,
                                         const std::function<absl::Status(Transaction&)>& action) {
  std::vector<std::shared_ptr<Link>> ended;
  std::unique_lock lock(transaction_mutex_);
  absl::Status status = endpoint_.With({}, [&](Endpoint& endpoint) {
    Transaction transaction(*this, endpoint);
    const ConnectionState before = transaction.state();
    if (era && era != before.era) {
      return absl::AbortedError(
          "it was reset, stopped or given another peer meanwhile; connect again");
    }
    absl::Status acted = action(transaction);
    // A step that moved the endpoint and then failed would leave rdma_cm offering the old QPN.
    if (before.link.kind() == v1::Link::CM_LISTEN || before.link.kind() == v1::Link::CM_DIAL) {
      const ConnectionState after = transaction.state();
      if (after.era == before.era && after.local.gid != before.local.gid) transaction.EndLink();
    }
    ended = std::move(transaction.ended_);
    return acted;
  });
  lock.unlock();
  endpoint_.Remember();
  for (const auto& link : ended) link->End();
  return status;
}

void ConnectionControl::Report(uint64_t era, const std::function<void(v1::Link&)>& edit) {
  const std::lock_guard lock(mutex_);
  if (era != era_ || link_ == nullptr) return;
  const v1::Link before = report_;
  edit(report_);
  if (!google::protobuf::util::MessageDifferencer::Equals(before, report_)) on_report_(report_);
}

void ConnectionControl::EndForGood() {
  std::unique_lock lock(mutex_);
  ended_for_good_ = true;
  const std::shared_ptr<Link> link = BeginEra();
  lock.unlock();
  WakeIf([](uint64_t, const Waiter&) { return true; });
  if (link != nullptr) link->End();
}

std::function<void()> ConnectionControl::AwaitBreak(Generation generation,
                                                    std::function<void()> wake) {
  std::unique_lock lock(mutex_);
  const uint64_t own_key = next_waiter_++;
  waiters_[own_key] = {generation, std::move(wake)};
  lock.unlock();
  OnChange();
  return [endpoint = endpoint_.weak_from_this(), own_key] {
    if (const auto alive = endpoint.lock()) {
      alive->connection().WakeIf([&](uint64_t key, const Waiter&) { return key == own_key; });
    }
  };
}

void ConnectionControl::OnChange() {
  std::unique_lock lock(mutex_);
  // Later ones may be about a generation that comes after the look below.
  const uint64_t end_key = next_waiter_;
  const std::shared_ptr<Link> link = link_;
  const bool awaited = !waiters_.empty();
  lock.unlock();
  if (link != nullptr) link->OnChange();
  if (!awaited) return;
  const absl::StatusOr<ConnectionState> now = state();
  WakeIf([&](uint64_t key, const Waiter& waiter) {
    return key < end_key && !(now.ok() && now->is_up() && now->generation == waiter.generation);
  });
}

void ConnectionControl::WakeIf(const std::function<bool(uint64_t, const Waiter&)>& due) {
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

bool HasLiveLink(const ConnectionState& now) {
  return now.link.state() == v1::Link::WAITING || now.link.state() == v1::Link::UP;
}

absl::Status CheckFree(const ConnectionState& now) {
  RDMAD_RETURN_IF_ERROR(CheckUnconnected(now));
  if (!HasLiveLink(now)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the endpoint is waiting for a peer at %s; reset it first, or connect with replace",
      now.link.target()));
}

}  // namespace rdmad
