#include "server/startup/restore.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "config/kept_endpoint.h"
#include "server/messages/endpoint_settings.h"
#include "server/startup/adoption.h"
#include "server/startup/declared.h"
#include "server/startup/declared_readers.h"
#include "state/pending.h"

namespace rdmad {
namespace {

absl::Status CheckOwner(const state::Path& path) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0 || info.st_uid == geteuid()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrFormat("\"%s\" belongs to user %d", Printable(path.native()), info.st_uid));
}

class Restorer : public std::enable_shared_from_this<Restorer> {
 public:
  Restorer(Dataplane& dataplane, const DaemonSettings& settings, EndpointRegistry& registry,
           Reconnect reconnect)
      : dataplane_(dataplane),
        folder_(*dataplane.shared_folder()),
        has_file_(settings.has_file),
        registry_(registry),
        reconnect_(std::move(reconnect)) {
    for (const v1::Declaration& endpoint : settings.document.config.endpoints()) {
      declared_[endpoint.create().name()] = &endpoint;
    }
  }

  absl::Status Run(const std::function<absl::Status()>& start_declared) {
    std::vector<v1::KeptEndpoint> later;
    // The newest first, so that it gets the name.
    for (const uint64_t id : state::FindEndpoints(folder_)) {
      std::optional<v1::KeptEndpoint> kept = Read(id);
      if (!kept) continue;
      // A declared endpoint may share a region that has a name.
      if (declared_.contains(kept->request().name()) || !kept->last().region().name().empty()) {
        Restore(*kept);
      } else {
        later.push_back(*std::move(kept));
      }
    }
    for (const std::string& name : regions_aside_) dataplane_.KeepRegion(name);
    RDMAD_RETURN_IF_ERROR(start_declared());
    for (const v1::KeptEndpoint& kept : later) Restore(kept);
    Report(config::RemoveUnusedRegions(folder_));
    if (count_ > 0) spdlog::info("{} endpoints are back", count_);
    ReconnectAll();
    return absl::OkStatus();
  }

 private:
  state::Path File(uint64_t id, std::string_view ending) const {
    return state::FileOf(folder_, id, ending);
  }

  void ReconnectAll() {
    for (const auto& request : std::exchange(reconnections_, {})) reconnect_(request);
  }

  static void Report(const absl::Status& status) {
    if (!status.ok()) spdlog::warn("{}", std::string(status.message()));
  }

  // It had no named reader, or its daemon ended while it made or deleted it.
  bool IsLitter(uint64_t id) const {
    const absl::StatusOr<state::Cursors> cursors =
        state::CursorFile::Read(File(id, state::kCursors));
    if (cursors.ok() && cursors->named.empty()) return true;
    return !state::Exists(File(id, state::kSettings)) &&
           (absl::IsNotFound(cursors.status()) || state::Pending::Of(folder_, id).is_surely_none());
  }

  std::optional<v1::KeptEndpoint> Read(uint64_t id) const {
    if (IsLitter(id)) {
      Report(state::RemoveEndpoint(folder_, id));
      return std::nullopt;
    }
    absl::StatusOr<v1::KeptEndpoint> kept = config::ReadKeptEndpoint(folder_, id);
    if (kept.ok()) return *std::move(kept);
    SetAside(id, absl::StrFormat("endpoint %d", id), kept.status());
    return std::nullopt;
  }

  void Restore(const v1::KeptEndpoint& kept) {
    const uint64_t id = kept.last().id();
    const std::string name = Printable(kept.request().name());
    const auto declared = declared_.find(kept.request().name());
    const v1::Declaration* const declaration =
        declared != declared_.end() ? declared->second : nullptr;
    const auto has_nothing = [&] { return state::Pending::Of(folder_, id).is_surely_none(); };

    absl::Status unwanted = CheckAgrees(kept, declaration);
    // It is of no more use, and would be in the way of the next of its name.
    if (unwanted.ok() && kept.last().state() == v1::Endpoint::STOPPED && has_nothing()) {
      unwanted = absl::FailedPreconditionError("it was stopped");
    }
    absl::Status back = CheckOwner(File(id, state::kSettings));
    const bool is_ours = back.ok();
    back.Update(unwanted);
    if (back.ok()) back = Adopt(kept, declaration);
    if (back.ok()) return;
    if (IsNotYet(back) && !CanBeMadeAnew(declaration) &&
        !registry_.waiting().Find(kept.request().name())) {
      regions_aside_.insert(kept.last().region().name());
      Report(state::Replace(File(id, state::kSetAside), std::string(back.message())));
      return registry_.waiting().Add(
          kept.request().name(), back,
          [self = shared_from_this(), kept, declaration] {
            return self->AdoptLate(kept, declaration);
          },
          id);
    }
    // Any other cause may have passed by the next start.
    const bool is_superseded = !unwanted.ok() || registry_.Find(kept.request().name()).ok();
    if (!is_ours || !is_superseded || !has_nothing()) {
      regions_aside_.insert(kept.last().region().name());
      return SetAside(id, name, back);
    }
    spdlog::info("{}: discarding its former self, which had no frames pending: {}", name,
                 std::string(back.message()));
    Report(state::RemoveEndpoint(folder_, id));
  }

  absl::Status CheckAgrees(const v1::KeptEndpoint& kept, const v1::Declaration* declaration) const {
    if (declaration == nullptr) {
      return kept.origin() == v1::KeptEndpoint::ORIGIN_UNSPECIFIED || !has_file_
                 ? absl::OkStatus()
                 : absl::FailedPreconditionError("the configuration no longer has it");
    }
    RDMAD_ASSIGN_OR_RETURN(const EndpointConfig before, ParseConfig(kept.request()));
    return DifferOnlyInReaders(before, *ParseConfig(declaration->create()))
               ? absl::OkStatus()
               : absl::FailedPreconditionError("the configuration has other settings for it now");
  }

  // Then it does not wait for an address that was picked for it, which may never come back.
  static bool CanBeMadeAnew(const v1::Declaration* declaration) {
    return declaration != nullptr &&
           Dataplane::CheckPlacement(*ParseConfig(declaration->create())).ok();
  }

  absl::Status AdoptLate(const v1::KeptEndpoint& kept, const v1::Declaration* declaration) {
    const uint64_t id = kept.last().id();
    // `rdmactl leftovers` may have discarded it.
    if (!state::Exists(File(id, state::kSettings))) return absl::OkStatus();
    RDMAD_ASSIGN_OR_RETURN(const EndpointConfig config, ConfigOf(kept, /*numbers=*/false));
    // In this order, so that an address that comes in between serves the former self.
    const bool can_be_made_anew = CanBeMadeAnew(declaration);
    if (absl::Status placed = Dataplane::CheckPlacement(config); !placed.ok()) {
      if (!can_be_made_anew) return placed;
      SetAside(id, Printable(kept.request().name()), placed);
      return absl::OkStatus();
    }
    absl::Status back = Adopt(kept, declaration);
    if (!back.ok()) Report(state::Replace(File(id, state::kSetAside), std::string(back.message())));
    ReconnectAll();
    return back;
  }

  absl::Status Adopt(v1::KeptEndpoint kept, const v1::Declaration* declaration) {
    const Adoption adoption = AdoptionOf(kept);
    const bool connects = !adoption.is_stopped &&
                          kept.origin() != v1::KeptEndpoint::DECLARED_WITH_PEER &&
                          !(declaration != nullptr && declaration->has_connect());
    ReaderChange change;
    if (declaration != nullptr) {
      change = ReaderChange::Between(kept.request(), declaration->create());
      *kept.mutable_request() = declaration->create();
      kept.set_origin(OriginOf(*declaration));
    }
    // First, so that nobody takes it for a leftover once it runs.
    RDMAD_RETURN_IF_ERROR(state::RemoveFile(File(adoption.id, state::kSetAside)));
    RDMAD_ASSIGN_OR_RETURN(const EndpointConfig same, ConfigOf(kept, /*numbers=*/true));
    absl::Status as_before = registry_.Adopt(kept, same, adoption).status();
    if (!as_before.ok()) {
      // Somebody else may have the port that was picked for it.
      RDMAD_ASSIGN_OR_RETURN(const EndpointConfig other, ConfigOf(kept, /*numbers=*/false));
      if (other == same || !registry_.Adopt(kept, other, adoption).ok()) return as_before;
      spdlog::warn("{}: it is back with another port or QPN, which its sender must be told: {}",
                   kept.request().name(), std::string(as_before.message()));
    }
    ++count_;
    RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(kept.request().name()));
    Report(change.ApplyTo(*endpoint, /*force=*/false));
    const auto reconnection = ReconnectionOf(kept, as_before.ok());
    if (connects && reconnection) reconnections_.push_back(*reconnection);
    return absl::OkStatus();
  }

  void SetAside(uint64_t id, const std::string& name, const absl::Status& why) const {
    const state::Pending pending = state::Pending::Of(folder_, id);
    spdlog::error(
        "{}: cannot bring it back: {}. Its files stay{}: save or discard them with `rdmactl "
        "leftovers`; or cure that, delete any new endpoint of its name, and restart",
        name, std::string(why.message()),
        pending.fault.ok() ? absl::StrFormat(", with %d pending frames", pending.count()) : "");
    Report(state::Replace(File(id, state::kSetAside), std::string(why.message())));
  }

  Dataplane& dataplane_;
  const state::Path folder_;
  const bool has_file_;
  EndpointRegistry& registry_;
  const Reconnect reconnect_;
  std::map<std::string, const v1::Declaration*> declared_;
  std::set<std::string> regions_aside_;
  size_t count_ = 0;
  std::vector<v1::ConnectEndpointRequest> reconnections_;
};

}  // namespace

absl::Status RestoreEndpoints(Dataplane& dataplane, const DaemonSettings& settings,
                              EndpointRegistry& registry,
                              const std::function<absl::Status()>& start_declared,
                              Reconnect reconnect) {
  return std::make_shared<Restorer>(dataplane, settings, registry, std::move(reconnect))
      ->Run(start_declared);
}

void WarnOfOtherFolders(const state::Path& shm_dir, const state::Path& own) {
  for (const state::Folder& folder : state::Folder::FindAll(shm_dir)) {
    const bool may_look = access(folder.path.c_str(), R_OK | X_OK) == 0;
    if (folder.path.filename() == own.filename() ||
        (may_look && (folder.IsInUse() || state::FindEndpoints(folder.path).empty()))) {
      continue;
    }
    spdlog::log(may_look ? spdlog::level::warn : spdlog::level::info,
                "\"{}\" has the endpoints of a daemon with another name or user ({}, user {}), and "
                "this one leaves them alone; to have them, start it as that user with that --name, "
                "or see `rdmactl leftovers`",
                Printable(folder.path.native()), Quote(folder.daemon_name), folder.owner);
  }
}

}  // namespace rdmad
