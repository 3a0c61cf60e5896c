#include "server/endpoints/endpoint_registry.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "rpc/conversions.h"
#include "server/messages/endpoint_settings.h"
#include "state/pending.h"

namespace rdmad {

class EndpointRegistry::NameLock {
 public:
  NameLock(EndpointRegistry& registry, const std::string& name) : registry_(registry), name_(name) {
    std::unique_lock lock(registry_.mutex_);
    registry_.name_unlocked_.wait(lock,
                                  [&] { return registry_.locked_names_.insert(name).second; });
  }

  ~NameLock() {
    const std::lock_guard lock(registry_.mutex_);
    registry_.locked_names_.erase(name_);
    registry_.name_unlocked_.notify_all();
  }

 private:
  EndpointRegistry& registry_;
  const std::string& name_;
};

absl::Status EndpointRegistry::CheckRoom(const Limits& limits, size_t count,
                                         const EndpointConfig& config) {
  if (count >= limits.endpoints) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "rdmad has %d endpoints, which is its limit; delete some, or raise its --max-endpoints",
        count));
  }
  return config.readers.size() + config.groups.size() > limits.readers
             ? TooManyReaders(limits.readers)
             : absl::OkStatus();
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Create(
    const v1::CreateEndpointRequest& request, v1::KeptEndpoint::Origin origin) {
  RDMAD_ASSIGN_OR_RETURN(const EndpointConfig config, ParseConfig(request));
  const std::string& name = request.name();
  const NameLock name_lock(*this, name);
  absl::StatusOr<Handle> existing = Find(name);
  if (existing.ok() && !AskForTheSame((*existing)->requested(), config)) {
    return absl::AlreadyExistsError(
        absl::StrFormat("endpoint %s exists with other settings, which `rdmactl get` shows; delete "
                        "it first, or use another name",
                        Quote(name)));
  }
  if (existing.ok() && origin != v1::KeptEndpoint::ORIGIN_UNSPECIFIED)
    (*existing)->Redeclare(request, origin);
  if (!absl::IsNotFound(existing.status())) return existing;
  v1::KeptEndpoint kept;
  *kept.mutable_request() = request;
  kept.set_origin(origin);
  return Add(kept, config, config, nullptr);
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Adopt(const v1::KeptEndpoint& kept,
                                                                 const EndpointConfig& config,
                                                                 const Adoption& adoption) {
  RDMAD_ASSIGN_OR_RETURN(const EndpointConfig requested, ParseConfig(kept.request()));
  const NameLock name_lock(*this, kept.request().name());
  const absl::Status found = Find(kept.request().name()).status();
  if (found.ok()) return absl::AlreadyExistsError("a newer endpoint has its name");
  if (!absl::IsNotFound(found)) return found;
  return Add(kept, requested, config, &adoption);
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Add(const v1::KeptEndpoint& kept,
                                                               const EndpointConfig& requested,
                                                               const EndpointConfig& config,
                                                               const Adoption* adoption) {
  std::unique_lock lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckRoom(limits_, endpoints_.size() + coming_count_, config));
  ++coming_count_;
  lock.unlock();
  absl::StatusOr<Handle> made = Make(kept, requested, config, adoption);
  lock.lock();
  --coming_count_;
  if (!made.ok()) return made;
  endpoints_[kept.request().name()] = *made;
  waiting_.NoteMade(kept.request().name());
  return made;
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Make(const v1::KeptEndpoint& kept,
                                                                const EndpointConfig& requested,
                                                                const EndpointConfig& config,
                                                                const Adoption* adoption) {
  const std::string& name = kept.request().name();
  // Only the pump touches what it points to.
  const auto self = std::make_shared<std::weak_ptr<NamedEndpoint>>();
  const auto on_change = [&events = events_, &pump = pump_, name,
                          self](const EndpointStatus& status) {
    events.Publish(pump, name, status);
    pump.Post([self] {
      if (const Handle named = self->lock()) named->connection().OnChange();
    });
  };
  const auto news = std::make_shared<StreamPump::Signal>(pump_);
  const EndpointCallbacks callbacks{.frames = {.wake_readers = [news] { news->Raise(); }},
                                    .on_change = on_change};
  auto endpoint = adoption != nullptr ? dataplane_.AdoptEndpoint(config, *adoption, callbacks)
                                      : dataplane_.CreateEndpoint(config, callbacks);
  const std::string context = "cannot create " + Quote(name);
  if (!endpoint.ok()) {
    return adoption != nullptr ? endpoint.status() : WithContext(context, endpoint.status());
  }
  const uint64_t id = (*endpoint)->status().id;
  const auto on_link = [&events = events_, &pump = pump_, name, id](const v1::Link& link) {
    events.Publish(pump, name, id, link);
  };
  Handle named = std::make_shared<NamedEndpoint>(name, requested, *std::move(endpoint), news,
                                                 on_link, limits_.readers);
  if (dataplane_.keeps_endpoints()) {
    const absl::Status written =
        named->KeepIn(state::FileOf(*dataplane_.shared_folder(), id, state::kSettings), kept);
    // One that is adopted still has its old file.
    if (!written.ok() && adoption == nullptr) return WithContext(context, written);
  }
  pump_.Post([self, weak = std::weak_ptr(named)] { *self = weak; });
  return named;
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Find(const std::string& name) const {
  RDMAD_RETURN_IF_ERROR(CheckEndpointName("name", name));
  const std::lock_guard lock(mutex_);
  RDMAD_RETURN_IF_ERROR(shutdown_);
  if (const auto found = endpoints_.find(name); found != endpoints_.end()) return found->second;
  if (const std::optional<v1::Endpoint> waiting = waiting_.Find(name)) {
    return absl::NotFoundError(
        absl::StrFormat("endpoint %s is waiting to be made: %s", Quote(name), waiting->error()));
  }
  return absl::NotFoundError(absl::StrFormat(
      "there is no endpoint %s; create it first, or see `rdmactl list` for those that there are",
      Quote(name)));
}

std::vector<EndpointRegistry::Handle> EndpointRegistry::List(const std::string& after,
                                                             size_t limit) const {
  const std::lock_guard lock(mutex_);
  std::vector<Handle> page;
  for (auto it = endpoints_.upper_bound(after); it != endpoints_.end() && page.size() < limit;
       ++it) {
    page.push_back(it->second);
  }
  return page;
}

absl::StatusOr<v1::Endpoint> EndpointRegistry::Delete(const std::string& name,
                                                      std::optional<Generation> generation,
                                                      bool force) {
  if (!generation && waiting_.Find(name)) {
    const auto pause = waiting_.Pause();
    if (const std::optional<v1::Endpoint> waiting = waiting_.Find(name)) {
      if (!force) RDMAD_RETURN_IF_ERROR(CheckHasNoFrames(*waiting));
      RDMAD_RETURN_IF_ERROR(RemoveFiles(*waiting));
      return waiting_.Remove(name).value_or(*waiting);
    }
  }
  const NameLock name_lock(*this, name);
  RDMAD_ASSIGN_OR_RETURN(const Handle endpoint, Find(name));
  RDMAD_ASSIGN_OR_RETURN(v1::Endpoint last, endpoint->Destroy(generation, force));
  const std::lock_guard lock(mutex_);
  endpoints_.erase(name);
  return last;
}

absl::Status EndpointRegistry::CheckHasNoFrames(const v1::Endpoint& waiting) const {
  if (waiting.id() == 0) return absl::OkStatus();
  const uint64_t count = state::Pending::Of(*dataplane_.shared_folder(), waiting.id()).count();
  if (count == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "%s waits to be brought back, with %d frames that its readers have not released; save them "
      "with `rdmactl leftovers`, or discard them with force",
      Quote(waiting.name()), count));
}

absl::Status EndpointRegistry::RemoveFiles(const v1::Endpoint& waiting) const {
  return waiting.id() != 0 ? state::RemoveEndpoint(*dataplane_.shared_folder(), waiting.id())
                           : absl::OkStatus();
}

std::vector<EndpointRegistry::Handle> EndpointRegistry::Close(absl::Status status) {
  waiting_.Stop();
  std::unique_lock lock(mutex_);
  shutdown_ = std::move(status);
  name_unlocked_.wait(lock, [this] { return locked_names_.empty(); });
  std::vector<Handle> all;
  for (auto& [name, endpoint] : std::exchange(endpoints_, {})) all.push_back(std::move(endpoint));
  return all;
}

}  // namespace rdmad
