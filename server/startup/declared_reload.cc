// How DeclaredEndpoints gets from one configuration to the next.
#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <set>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "server/messages/endpoint_settings.h"
#include "server/startup/declared.h"
#include "server/startup/declared_readers.h"

namespace rdmad {
namespace {

using google::protobuf::util::MessageDifferencer;

constexpr std::chrono::seconds kLastFramesTime{2};
constexpr std::chrono::milliseconds kLookAtLastFrames{10};

// All of it, or only those readers.
absl::Status CheckMayDelete(NamedEndpoint& endpoint,
                            const std::set<std::string>* readers = nullptr) {
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint now, endpoint.Describe());
  for (const v1::Reader& reader : now.readers()) {
    if (reader.kind() == v1::Reader::LOSSY || reader.pending_count() == 0) continue;
    if (readers != nullptr && !readers->contains(reader.name())) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s is changed or gone, and its reader %s has %d frames that it has not released; let it "
        "read them, after `rdmactl stop` if more keep coming, or discard them with `rdmactl reload "
        "--force`",
        Quote(now.name()), Quote(reader.name()), reader.pending_count()));
  }
  return absl::OkStatus();
}

// A frame that arrives during a delete leaves the endpoint stopped. Its readers may yet take that.
absl::Status DeletePatiently(EndpointRegistry& registry, const std::string& name, bool force) {
  const Clock::time_point deadline = Clock::now() + kLastFramesTime;
  absl::Status deleted = registry.Delete(name, {}, force).status();
  while (absl::IsFailedPrecondition(deleted) && Clock::now() < deadline) {
    std::this_thread::sleep_for(kLookAtLastFrames);
    if (registry.Delete(name, {}, force).ok()) deleted = absl::OkStatus();
  }
  return deleted;
}

}  // namespace

// Endpoints of the new document go by their place in it.
struct DeclaredEndpoints::Plan {
  std::set<std::string> to_delete;
  std::set<int> to_create;
  std::set<int> to_reconnect;
  std::map<int, absl::Status> to_wait;
  std::set<std::string> to_stop_waiting;
  std::map<std::string, ReaderChange> reader_changes;
  v1::ReloadResponse summary;

  // What has been done so far.
  std::set<std::string> created;
  std::set<std::string> deleted;
  std::set<std::string> reset;
};

absl::StatusOr<DeclaredEndpoints::Plan> DeclaredEndpoints::MakePlan(
    const config::Document& document, bool force) const {
  Plan plan;
  std::map<std::string, v1::Declaration> gone = in_force_;
  std::vector<v1::Declaration> waiting;
  for (int i = 0; i < document.config.endpoints_size(); ++i) {
    const v1::Declaration& wanted = document.config.endpoints(i);
    const std::string& name = wanted.create().name();
    const auto before = gone.extract(name);
    if (registry_.waiting().Find(name)) {
      if (before && MessageDifferencer::Equals(before.mapped(), wanted)) {
        plan.summary.add_waiting(name);
        waiting.push_back(wanted);
        continue;
      }
      plan.to_stop_waiting.insert(name);
    }
    const EndpointConfig config = *ParseConfig(wanted.create());
    const absl::StatusOr<EndpointRegistry::Handle> running = registry_.Find(name);
    const auto asks_for = [&](const EndpointConfig& other) {
      return DifferOnlyInReaders(other, config);
    };
    // An entry that has not changed has no say over what a caller has put in its place.
    if (running.ok() && (asks_for((*running)->requested()) ||
                         (before && asks_for(*ParseConfig(before.mapped().create()))))) {
      const v1::Declaration& was = before ? before.mapped() : v1::Declaration::default_instance();
      const ReaderChange change = ReaderChange::Between(was.create(), wanted.create());
      if (!force) RDMAD_RETURN_IF_ERROR(CheckMayDelete(**running, &change.removed));
      if (!change.empty() && asks_for((*running)->requested())) {
        plan.reader_changes[name] = change;
        plan.summary.add_readers_changed(name);
      }
      if (MessageDifferencer::Equals(was.connect(), wanted.connect())) continue;
      plan.to_reconnect.insert(i);
      plan.summary.add_reconnected(name);
      continue;
    }
    absl::Status possible = running.ok() && !before
                                ? absl::AlreadyExistsError(
                                      "a call has made an endpoint of this name with other "
                                      "settings; delete that first, or use another name")
                                : Dataplane::CheckPlacement(config);
    possible.Update(CheckRegionIsNotLate(wanted, waiting));
    // One that runs is not given up for what may be a slip of the pen.
    if (IsNotYet(possible) && !running.ok()) {
      plan.to_wait[i] = WithContext("cannot create " + Quote(name), possible);
      plan.summary.add_waiting(name);
      waiting.push_back(wanted);
      continue;
    }
    RDMAD_RETURN_IF_ERROR(document.origins.Blame(document.EndpointKey(i), possible));
    plan.to_create.insert(i);
    if (running.ok()) plan.to_delete.insert(name);
    *(running.ok() ? plan.summary.add_replaced() : plan.summary.add_created()) = name;
  }
  for (const auto& [name, was] : gone) {
    if (registry_.waiting().Find(name)) {
      plan.to_stop_waiting.insert(name);
      plan.summary.add_deleted(name);
    }
    const absl::StatusOr<EndpointRegistry::Handle> running = registry_.Find(name);
    if (!running.ok() || !DifferOnlyInReaders((*running)->requested(), *ParseConfig(was.create())))
      continue;
    plan.to_delete.insert(name);
    plan.summary.add_deleted(name);
  }
  for (const std::string& name : plan.to_delete) {
    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(name));
    if (!force) RDMAD_RETURN_IF_ERROR(CheckMayDelete(*endpoint));
  }
  for (const std::string& name : plan.to_stop_waiting) {
    if (const auto one = registry_.waiting().Find(name); one && !force)
      RDMAD_RETURN_IF_ERROR(registry_.CheckHasNoFrames(*one));
  }
  return plan;
}

// What can be undone without a trace comes first.
absl::Status DeclaredEndpoints::Carry(const config::Document& document, Plan& plan, bool force) {
  const auto make = [&](int i) {
    const v1::Declaration& endpoint = document.config.endpoints(i);
    absl::Status made = registry_.Create(endpoint.create(), OriginOf(endpoint)).status();
    if (made.ok()) plan.created.insert(endpoint.create().name());
    return document.origins.Blame(document.EndpointKey(i), made.ok() ? Connect(endpoint) : made);
  };
  std::vector<int> later;
  for (const int i : plan.to_create) {
    const std::string& name = document.config.endpoints(i).create().name();
    absl::Status made = plan.to_delete.contains(name) ? absl::AlreadyExistsError("") : make(i);
    if (made.ok()) continue;
    // It may need the port or the memory of one that is to go.
    if (plan.to_delete.empty() || plan.created.contains(name) || absl::IsInvalidArgument(made))
      return made;
    later.push_back(i);
  }
  for (const std::string& name : plan.to_delete) {
    RDMAD_RETURN_IF_ERROR(DeletePatiently(registry_, name, force));
    plan.deleted.insert(name);
  }
  for (const int i : later) RDMAD_RETURN_IF_ERROR(make(i));
  for (const int i : plan.to_reconnect) {
    const v1::Declaration& endpoint = document.config.endpoints(i);
    RDMAD_ASSIGN_OR_RETURN(const auto running, registry_.Find(endpoint.create().name()));
    absl::Status connected = running->Reset({});
    if (connected.ok()) plan.reset.insert(running->name());
    if (connected.ok()) connected = Connect(endpoint);
    RDMAD_RETURN_IF_ERROR(document.origins.Blame(document.EndpointKey(i), connected));
  }
  return absl::OkStatus();
}

void DeclaredEndpoints::GoBack(const Plan& plan) {
  absl::Status undone;
  for (const std::string& name : plan.created)
    undone.Update(registry_.Delete(name, {}, false).status());
  for (const std::string& name : plan.reset) {
    if (const auto running = registry_.Find(name); running.ok())
      undone.Update((*running)->Reset({}));
  }
  for (const auto& [name, endpoint] : in_force_) {
    const bool is_gone = plan.deleted.contains(name) || plan.to_stop_waiting.contains(name);
    if (is_gone) undone.Update(CreateOrWait(endpoint));
    if (is_gone || plan.reset.contains(name)) undone.Update(Connect(endpoint));
  }
  if (!undone.ok()) spdlog::error("cannot undo the reload: {}", std::string(undone.message()));
}

absl::StatusOr<v1::ReloadResponse> DeclaredEndpoints::Reload(const config::Document& document,
                                                             bool force) {
  const auto pause = registry_.waiting().Pause();
  RDMAD_ASSIGN_OR_RETURN(Plan plan, MakePlan(document, force));
  std::vector<v1::Endpoint> given_up;
  for (const std::string& name : plan.to_stop_waiting) {
    if (auto one = registry_.waiting().Remove(name)) given_up.push_back(*std::move(one));
  }
  if (const absl::Status carried = Carry(document, plan, force); !carried.ok()) {
    GoBack(plan);
    if (plan.deleted.empty()) return carried;
    return absl::Status(carried.code(),
                        absl::StrFormat("%s. By then %s had been deleted, with any frames; they "
                                        "are made again from the former file, with new ids",
                                        carried.message(), absl::StrJoin(plan.deleted, ", ")));
  }
  for (const v1::Endpoint& one : given_up) {
    if (const absl::Status removed = registry_.RemoveFiles(one); !removed.ok())
      spdlog::warn("{}", std::string(removed.message()));
  }
  for (const auto& [i, why] : plan.to_wait) Wait(document.config.endpoints(i), why);
  Note(document);
  for (const auto& [name, endpoint] : in_force_) {
    const absl::StatusOr<EndpointRegistry::Handle> running = registry_.Find(name);
    if (!running.ok() ||
        !DifferOnlyInReaders((*running)->requested(), *ParseConfig(endpoint.create())))
      continue;
    const absl::Status changed = plan.reader_changes[name].ApplyTo(**running, force);
    if (!changed.ok()) spdlog::warn("{}", std::string(changed.message()));
    (*running)->Redeclare(endpoint.create(), OriginOf(endpoint));
  }
  return plan.summary;
}

}  // namespace rdmad
