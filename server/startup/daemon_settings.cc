#include "server/startup/daemon_settings.h"

#include <google/protobuf/util/message_differencer.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/crc32.h"
#include "base/status.h"
#include "base/text.h"
#include "config/field_text.h"
#include "rpc/channel.h"
#include "rpc/conversions.h"
#include "server/messages/requests.h"
#include "server/startup/cpu_list.h"
#include "server/startup/listener.h"

namespace rdmad {
namespace {

// Each has a server, with threads of its own.
constexpr int kMostListeners = 256;
constexpr size_t kLongestNamePart = 40;

absl::Status CheckShmDir(const std::string& folder) {
  if (folder.empty()) return absl::InvalidArgumentError("it is empty; name a folder on tmpfs");
  // Readers are told it in a string field.
  std::error_code ignored;
  const std::string whole = std::filesystem::absolute(folder, ignored);
  if (config::IsUtf8(whole)) return absl::OkStatus();
  return absl::InvalidArgumentError(Quote(whole) + " is not UTF-8; name another folder");
}

// Empty if the address is another at each start.
std::string DefaultName(const Target& listener) {
  if (!listener.is_unix() && listener.port == 0) return "";
  std::error_code ignored;
  const std::filesystem::path path =
      std::filesystem::absolute(listener.path, ignored).lexically_normal();
  const std::string& whole = listener.is_unix() ? path.native() : listener.host;
  std::string name =
      (listener.is_unix() ? path.stem().native() : whole).substr(0, kLongestNamePart);
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && c != '.'; }, '-');
  if (listener.is_unix() || whole.size() > kLongestNamePart) {
    absl::StrAppendFormat(&name, "-%08x", Crc32(std::as_bytes(std::span(whole))));
  }
  return listener.is_unix() ? "unix-" + name : absl::StrFormat("tcp-%s-%d", name, listener.port);
}

class SettingsCheck {
 public:
  explicit SettingsCheck(DaemonSettings& settings)
      : settings_(settings), given_(settings.document.config) {}

  absl::Status Run() {
    RDMAD_RETURN_IF_ERROR(TakeTls());
    RDMAD_RETURN_IF_ERROR(TakeListeners());
    RDMAD_RETURN_IF_ERROR(TakeName());
    RDMAD_RETURN_IF_ERROR(TakeMetrics());
    RDMAD_RETURN_IF_ERROR(TakeWorkers());
    RDMAD_RETURN_IF_ERROR(TakeMemory());
    RDMAD_RETURN_IF_ERROR(TakeUsers());
    return TakeLimits();
  }

 private:
  absl::Status At(const std::string& key, const absl::Status& status) const {
    return settings_.document.origins.Blame(key, status);
  }

  template <typename T>
  absl::StatusOr<T> At(const std::string& key, absl::StatusOr<T> value) const {
    return value.ok() ? std::move(value) : At(key, value.status());
  }

  absl::Status TakeTls() {
    const v1::Config::Tls& files = given_.tls();
    RDMAD_ASSIGN_OR_RETURN(
        settings_.tls,
        At("tls", Tls::Load({files.ca_file(), files.cert_file(), files.key_file()})));
    if (settings_.tls && settings_.tls->cert.empty()) {
      return At("tls.ca_file",
                absl::InvalidArgumentError(
                    "the daemon needs a certificate and key of its own too; give them"));
    }
    if (given_.roles().ByteSizeLong() == 0 && settings_.document.origins.Has("roles")) {
      return At("roles", absl::InvalidArgumentError(
                             "it has no names, which would admit every certificate; list "
                             "somebody, or remove the key if that is meant"));
    }
    if (given_.roles().ByteSizeLong() > 0 && files.ca_file().empty()) {
      return At("roles", absl::InvalidArgumentError(
                             "roles go by callers' certificates, and none is asked for; give "
                             "tls.ca_file (--tls-ca), or give a listener a role, or for users of "
                             "this host give users (--user-full)"));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ListenerSettings> ListenerOf(const v1::Config::Listener& given) const {
    RDMAD_ASSIGN_OR_RETURN(const Target address, Target::Parse(given.address()));
    ListenerSettings listener{
        .address = address,
        .role = given.role() == v1::Config::ROLE_UNSPECIFIED ? v1::Config::FULL : given.role(),
        .has_tls = settings_.tls && !address.is_unix() && !given.plaintext()};
    for (const ListenerSettings& other : settings_.listeners) {
      if (other.address.ToGrpc() == address.ToGrpc() && (address.is_unix() || address.port != 0)) {
        return absl::InvalidArgumentError(
            address.ToString() +
            " is another listener's too, and a full one takes peers; keep one");
      }
    }
    if (listener.has_tls && !settings_.tls->ca.empty()) return listener;
    RDMAD_ASSIGN_OR_RETURN(const bool is_local, IsLocal(address));
    listener.goes_by_user = is_local && !address.is_unix();
    if (given_.insecure()) return listener;
    RDMAD_RETURN_IF_ERROR(CheckIsLocal(
        address, "use 127.0.0.1 or a Unix socket, or ask for certificates with --tls-ca"));
    return listener;
  }

  absl::Status TakeListeners() {
    RDMAD_RETURN_IF_ERROR(
        At("listeners", CheckRange("their number", given_.listeners_size(), 1, kMostListeners)));
    for (int i = 0; i < given_.listeners_size(); ++i) {
      RDMAD_ASSIGN_OR_RETURN(const ListenerSettings listener,
                             At(config::Indexed("listeners", i), ListenerOf(given_.listeners(i))));
      settings_.listeners.push_back(listener);
    }
    std::stable_partition(settings_.listeners.begin(), settings_.listeners.end(),
                          [](const ListenerSettings& it) { return it.role != v1::Config::PEER; });
    return absl::OkStatus();
  }

  absl::Status TakeName() {
    const std::string& name = given_.name();
    settings_.dataplane.name =
        name.empty() ? DefaultName(settings_.listeners.front().address) : name;
    return name.empty() ? absl::OkStatus() : At("name", CheckEndpointName("name", name));
  }

  absl::Status TakeMetrics() {
    if (given_.metrics().empty()) return absl::OkStatus();
    const absl::StatusOr<SocketAddress> address = SocketAddress::Parse(given_.metrics());
    RDMAD_RETURN_IF_ERROR(At("metrics", address.status()));
    RDMAD_ASSIGN_OR_RETURN(settings_.metrics, At("metrics", Target::Parse(address->ToString())));
    for (const ListenerSettings& listener : settings_.listeners) {
      if (address->port() == 0 || listener.address.ToGrpc() != settings_.metrics->ToGrpc())
        continue;
      return At("metrics",
                absl::InvalidArgumentError("a listener has that address; choose another"));
    }
    if (given_.insecure()) return absl::OkStatus();
    return At("metrics", CheckIsLocal(*settings_.metrics, "use 127.0.0.1"));
  }

  absl::Status TakeWorkers() {
    Dataplane::Config& dataplane = settings_.dataplane;
    if (given_.workers().cpus().empty()) {
      dataplane.cpus = DefaultCpus();
    } else {
      RDMAD_ASSIGN_OR_RETURN(
          dataplane.cpus,
          At("workers.cpus", ParseCpuList(absl::StrJoin(given_.workers().cpus(), ","))));
    }
    if (given_.workers().has_spin()) dataplane.spin = DurationOf(given_.workers().spin());
    return TakeNumber("workers.priority", true, given_.workers().priority(), 0,
                      Dataplane::kHighestPriority, dataplane.priority);
  }

  absl::Status TakeMemory() {
    Dataplane::Config& dataplane = settings_.dataplane;
    dataplane.shm_dir = given_.has_shm_dir() ? given_.shm_dir() : std::string(kDefaultShmDir);
    RDMAD_RETURN_IF_ERROR(At("shm_dir", CheckShmDir(*dataplane.shm_dir)));
    if (!given_.group().empty()) {
      RDMAD_ASSIGN_OR_RETURN(dataplane.group, At("group", FindGroup(given_.group())));
    }
    return TakeNumber("socket_buffer_bytes", given_.has_socket_buffer_bytes(),
                      given_.socket_buffer_bytes(), Dataplane::kMinSocketBufferBytes,
                      Dataplane::kMaxSocketBufferBytes, dataplane.socket_buffer_bytes);
  }

  absl::Status TakeUsers() {
    UserRoles& users = settings_.users;
    const gid_t group = settings_.dataplane.group.value_or(getegid());
    users.group = GroupName(group);
    users.full.AddUser(0);
    users.full.AddUser(geteuid());
    users.full.AddGroup(group);
    const v1::Config::Users& given = given_.users();
    RDMAD_RETURN_IF_ERROR(TakeUserList("users.full", given.full(), users.full));
    RDMAD_RETURN_IF_ERROR(TakeUserList("users.read_only", given.read_only(), users.read_only));
    return TakeUserList("users.peer", given.peer(), users.peer);
  }

  absl::Status TakeUserList(const std::string& key,
                            const google::protobuf::RepeatedPtrField<std::string>& entries,
                            UserList& list) const {
    for (int i = 0; i < entries.size(); ++i) {
      RDMAD_RETURN_IF_ERROR(At("", AboutField(config::Indexed(key, i), list.Add(entries[i]))));
    }
    if (entries.empty() ||
        std::ranges::any_of(settings_.listeners, &ListenerSettings::goes_by_user)) {
      return absl::OkStatus();
    }
    return At(key, absl::InvalidArgumentError(
                       "it is for a listener on loopback that asks for no certificate, and there "
                       "is none; add one, or leave this out"));
  }

  absl::Status TakeLimits() {
    const v1::Config::Limits& given = given_.limits();
    Limits& limits = settings_.limits;
    RDMAD_RETURN_IF_ERROR(TakeNumber("limits.endpoint_count", given.has_endpoint_count(),
                                     given.endpoint_count(), 1, UINT32_MAX, limits.endpoints));
    RDMAD_RETURN_IF_ERROR(TakeNumber("limits.reader_count", given.has_reader_count(),
                                     given.reader_count(), 1, UINT32_MAX, limits.readers));
    RDMAD_RETURN_IF_ERROR(TakeNumber("limits.stream_count", given.has_stream_count(),
                                     given.stream_count(), 1, UINT32_MAX, limits.streams));
    // Room for the clients' own pieces of 1 MiB, and no more than may wait to be sent on an
    // endpoint.
    RDMAD_RETURN_IF_ERROR(TakeNumber("limits.request_bytes", given.has_request_bytes(),
                                     given.request_bytes(), 2 << 20, 64 << 20,
                                     limits.request_bytes));
    uint64_t& memory = settings_.dataplane.max_memory_bytes;
    memory = sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE);
    return TakeNumber("limits.memory_bytes", given.has_memory_bytes(), given.memory_bytes(),
                      1 << 20, UINT64_MAX, memory);
  }

  template <typename T>
  absl::Status TakeNumber(const char* key, bool is_given, uint64_t value, uint64_t least,
                          uint64_t most, T& target) const {
    if (!is_given) return absl::OkStatus();
    target = static_cast<T>(value);
    return At(key, CheckRange("it", value, least, most));
  }

  DaemonSettings& settings_;
  const v1::Config& given_;
};

}  // namespace

std::vector<std::string> KeysThatNeedRestart(const DaemonSettings& running,
                                             const DaemonSettings& wanted) {
  std::vector<std::string> keys;
  const google::protobuf::Descriptor& type = *v1::Config::descriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const std::vector field = {type.field(i)};
    if (field[0]->number() == v1::Config::kEndpointsFieldNumber) continue;
    const bool is_same =
        field[0]->number() == v1::Config::kTlsFieldNumber
            ? running.tls.has_value() == wanted.tls.has_value() &&
                  (!running.tls || running.tls->ca.empty() == wanted.tls->ca.empty())
            : google::protobuf::util::MessageDifferencer().CompareWithFields(
                  running.document.config, wanted.document.config, field, field);
    if (!is_same) keys.emplace_back(field[0]->name());
  }
  return keys;
}

absl::StatusOr<DaemonSettings> CheckSettings(config::Document document) {
  DaemonSettings settings{.document = std::move(document)};
  RDMAD_RETURN_IF_ERROR(SettingsCheck(settings).Run());
  return settings;
}

}  // namespace rdmad
