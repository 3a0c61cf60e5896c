#include "client/cli/view/host_watch.h"

#include <algorithm>

#include "base/text.h"
#include "base/thread.h"
#include "client/cli/output/format.h"
#include "client/cli/support/field_flags.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

constexpr std::chrono::seconds kRound{1};
constexpr size_t kRoundsKept = 120;
constexpr size_t kMostRows = 100;
constexpr uint32_t kEventsShown = 12;

Json DescribeEvent(const v1::Event& proto) {
  const Event event = EventOf(proto);
  return {{"timeMs", event.time_ns / 1'000'000},
          {"sequence", std::to_string(event.sequence)},
          {"isAlarm", !IsRoutine(event) && event.kind != EventKind::kReset},
          {"text", WithFlagNames(FormatEvent(event))}};
}

}  // namespace

absl::StatusOr<std::unique_ptr<HostWatch>> HostWatch::Start(const Server& server) {
  std::unique_ptr<HostWatch> self(new HostWatch(server));
  RDMAD_ASSIGN_OR_RETURN(self->thread_, StartThread([own = self.get()] { own->Loop(); }));
  return self;
}

HostWatch::~HostWatch() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void HostWatch::Loop() {
  while (true) {
    const Clock::time_point next = Clock::now() + kRound;
    List();
    std::unique_lock lock(mutex_);
    // The doctor takes its time, so the others get their turn one by one, and only while a page is
    // open.
    std::vector<std::string> due;
    if (const auto chosen = std::exchange(chosen_, {});
        chosen && failure_.ok() && !endpoints_.empty()) {
      due = {std::ranges::min_element(endpoints_, {}, [](const auto& each) {
               return each.second.diagnosed_at;
             })->first};
      if (*chosen != due[0] && endpoints_.contains(*chosen)) due.insert(due.begin(), *chosen);
    }
    lock.unlock();
    for (const std::string& name : due) Examine(name);
    lock.lock();
    if (changed_.wait_until(lock, next, [&] { return is_stopping_; })) return;
  }
}

void HostWatch::List() {
  const absl::StatusOr<v1::ListEndpointsResponse> list = client().ListEndpoints();
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  const bool was_away = !std::exchange(failure_, list.status()).ok();
  has_answered_ = true;
  if (!list.ok()) return;
  auto before = std::exchange(endpoints_, {});
  for (const v1::Endpoint& endpoint : list->endpoints()) {
    Watched& watched = endpoints_[endpoint.name()];
    if (const auto known = before.find(endpoint.name());
        known != before.end() && known->second.endpoint.id() == endpoint.id()) {
      watched = std::move(known->second);
      watched.history.push_back(
          was_away ? Rates() : Rates::Between(watched.endpoint, endpoint, now - listed_at_));
      if (watched.history.size() > kRoundsKept) watched.history.pop_front();
    }
    watched.endpoint = endpoint;
  }
  listed_at_ = now;
}

void HostWatch::Examine(const std::string& name) {
  const absl::StatusOr<v1::Endpoint> endpoint = client().PeekAtEndpoint(name, kRound, kEventsShown);
  const absl::StatusOr<v1::Diagnosis> diagnosis = client().Diagnose(name);
  const std::lock_guard lock(mutex_);
  Watched& watched = endpoints_[name];
  watched.diagnosed_at = Clock::now();
  watched.diagnosis = diagnosis.value_or(v1::Diagnosis());
  if (endpoint.ok()) watched.events = endpoint->events();
}

Json HostWatch::Summarize(const Watched& watched) {
  const v1::Endpoint& endpoint = watched.endpoint;
  const Rates now = watched.history.empty() ? Rates() : watched.history.back();
  Json row = {{"name", endpoint.name()},
              {"state", v1::Endpoint::State_Name(endpoint.state())},
              {"error", WithFlagNames(endpoint.error())},
              {"bitRate", now.bits_in + now.bits_out},
              {"frameRates", Json::array()},
              {"lossRates", Json::array()},
              {"verdict", WithFlagNames(watched.diagnosis.summary())},
              {"cause", watched.diagnosis.cause()}};
  for (const Rates& rates : watched.history) {
    row["frameRates"].push_back(rates.frames_in + rates.frames_out);
    row["lossRates"].push_back(rates.losses);
  }
  return row;
}

Json HostWatch::Describe(const std::string& filter, const std::string& chosen) {
  const std::lock_guard lock(mutex_);
  if (!chosen_ || !chosen.empty()) chosen_ = chosen;
  Json host = {{"target", Printable(server_.target)},
               {"error", std::string(failure_.message())},
               {"hasAnswered", has_answered_},
               {"endpoints", Json::array()}};
  size_t hidden = 0;
  for (const auto& [name, watched] : endpoints_) {
    if (name != chosen && name.find(filter) == std::string::npos) continue;
    if (name != chosen && host["endpoints"].size() >= kMostRows) {
      ++hidden;
      continue;
    }
    Json& row = host["endpoints"].emplace_back(Summarize(watched));
    if (name != chosen) continue;
    row["whole"] = Json::parse(FormatJson(watched.endpoint));
    row["drops"] = FormatDrops(watched.endpoint.stats());
    row["events"] = Json::array();
    for (const v1::Event& event : watched.events) row["events"].push_back(DescribeEvent(event));
  }
  host["hiddenCount"] = hidden;
  return host;
}

}  // namespace rdmad::cli
