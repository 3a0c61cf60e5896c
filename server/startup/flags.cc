#include "server/startup/flags.h"

#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "config/field_text.h"
#include "rpc/channel.h"

namespace rdmad {
namespace {

constexpr const char* kAddress = "HOST:PORT|unix:PATH";

constexpr DaemonFlag kDaemonFlags[] = {
    {"--config", "FILE", "Settings and endpoints in YAML; the other flags override it"},
    {"--check", "", "Only check the flags and that file"},
    {"--name", "NAME",
     "The next daemon of this name brings back its endpoints (default: from the first listener)",
     "name"},
    {"--listen", kAddress,
     "Where gRPC listens (default: 127.0.0.1:14791); port 0 picks a free one; may be repeated", "",
     true},
    {"--peer-listen", kAddress, "The same, only for other daemons' handshakes", "", true},
    {"--metrics", "IP:PORT", "Serve Prometheus' /metrics there", "metrics"},
    {"--insecure", "", "Allow an address other than loopback, with no authentication", "insecure"},
    {"--tls-cert", "FILE", "The daemon's certificate, for TCP listeners and peers",
     "tls.cert_file"},
    {"--tls-key", "FILE", "Its key", "tls.key_file"},
    {"--tls-ca", "FILE", "The authority that callers and peers need a certificate from",
     "tls.ca_file"},
    {"--role-full", "NAME",
     "A name in a certificate that may do anything; these three may be repeated", "roles.full",
     true},
    {"--role-read-only", "NAME", "One that may only look", "roles.read_only", true},
    {"--role-peer", "NAME", "One that may only shake hands", "roles.peer", true},
    {"--group", "NAME", "The group that may use the API and shared memory (default: the daemon's)",
     "group"},
    {"--user-full", "USER|@GROUP|*",
     "Who else on this host may do anything on loopback; these three may be repeated", "users.full",
     true},
    {"--user-read-only", "USER|@GROUP|*", "Who may only look", "users.read_only", true},
    {"--user-peer", "USER|@GROUP|*", "Whose daemons may only shake hands", "users.peer", true},
    {"--cpus", "LIST",
     "One worker is pinned to each, like 2,4-7 (default: the last of each NUMA node)",
     "workers.cpus"},
    {"--spin", "DURATION", "How long an idle worker polls before it sleeps (default: 50us)",
     "workers.spin"},
    {"--priority", "N", "The workers' real-time priority, 1 to 99 (default: none)",
     "workers.priority"},
    {"--shm-dir", "DIR", "The folder on tmpfs for slots and regions (default: /dev/shm)",
     "shm_dir"},
    {"--socket-buffer", "BYTES",
     "For the soft engine (default: 8MiB); net.core.rmem_max and wmem_max cap it",
     "socket_buffer_bytes"},
    {"--log-level", "debug|info|warning|error", "Default: info", "log.level"},
    {"--log-format", "text|json", "Default: text", "log.format"},
    {"--max-endpoints", "N", "Default: 8192", "limits.endpoint_count"},
    {"--max-readers", "N", "Of one endpoint (default: 256)", "limits.reader_count"},
    {"--max-streams", "N", "Open streams, and apart from them other calls (default: 32768)",
     "limits.stream_count"},
    {"--max-memory", "BYTES", "Slots, regions and buffers (default: 3/4 of the host's)",
     "limits.memory_bytes"},
    {"--max-request", "BYTES", "Default: 4MiB", "limits.request_bytes"},
    {"--max-config-bytes", "BYTES", "Default: 2MiB"},
    {"--max-config-depth", "N", "How deep the file may nest (default: 16)"},
};

const std::string* ValueOf(const FlagValues& values, const char* flag) {
  const auto found = values.find(flag);
  return found != values.end() ? &found->second.front() : nullptr;
}

absl::Status TakeCap(const FlagValues& values, const char* flag, uint64_t most, size_t& cap) {
  const std::string* const text = ValueOf(values, flag);
  if (text == nullptr) return absl::OkStatus();
  const absl::StatusOr<uint64_t> value = ParseBytes(*text);
  if (!value.ok()) return WithContext(flag, value.status());
  cap = *value;
  return CheckRange(flag, *value, 1, most);
}

absl::StatusOr<config::Document> LoadFile(const FlagValues& values) {
  config::ReadOptions options;
  RDMAD_RETURN_IF_ERROR(TakeCap(values, "--max-config-bytes", 1 << 30, options.most_bytes));
  RDMAD_RETURN_IF_ERROR(TakeCap(values, "--max-config-depth", 256, options.most_depth));
  const std::string* const path = ValueOf(values, "--config");
  if (path == nullptr) return config::Document();
  RDMAD_ASSIGN_OR_RETURN(config::Document document, config::Load(*path, options));
  v1::Config::Tls& tls = *document.config.mutable_tls();
  for (std::string* file :
       {tls.mutable_ca_file(), tls.mutable_cert_file(), tls.mutable_key_file()}) {
    if (!file->empty()) *file = std::filesystem::path(*path).parent_path() / *file;
  }
  return document;
}

absl::Status Override(const DaemonFlag& flag, const std::vector<std::string>& texts,
                      config::Document& document) {
  google::protobuf::Message* owner = &document.config;
  const google::protobuf::FieldDescriptor* field = nullptr;
  for (const absl::string_view name : absl::StrSplit(flag.key, '.')) {
    if (field != nullptr) owner = owner->GetReflection()->MutableMessage(owner, field);
    field = owner->GetDescriptor()->FindFieldByName(std::string(name));
  }
  owner->GetReflection()->ClearField(owner, field);
  document.origins.NoteFlag(flag.key, flag.name);
  for (const std::string& text : texts) {
    // Or an unset variable in a script would turn TLS or a role off.
    if (text.empty())
      return absl::InvalidArgumentError("it is empty; give a value, or leave it out");
    RDMAD_RETURN_IF_ERROR(config::SetScalar(*owner, *field, text));
  }
  return absl::OkStatus();
}

// Each flag takes the place of the file's listeners of its kind.
void OverrideListeners(const FlagValues& values, config::Document& document) {
  const std::string* const listen = ValueOf(values, "--listen");
  const std::string* const peer_listen = ValueOf(values, "--peer-listen");
  v1::Config& config = document.config;
  const bool file_has_none = config.listeners().empty();
  const auto from_file = std::exchange(*config.mutable_listeners(), {});
  const config::Origins before = document.origins;
  for (int i = 0; i < from_file.size(); ++i) {
    if ((from_file[i].role() == v1::Config::PEER ? peer_listen : listen) != nullptr) continue;
    document.origins.Copy(before, config::Indexed("listeners", i),
                          config::Indexed("listeners", config.listeners_size()));
    *config.add_listeners() = from_file[i];
  }
  const auto add = [&](const char* flag, const std::string& address, v1::Config::Role role) {
    document.origins.NoteFlag(config::Indexed("listeners", config.listeners_size()), flag);
    v1::Config::Listener& listener = *config.add_listeners();
    listener.set_address(address);
    listener.set_role(role);
  };
  if (listen == nullptr && file_has_none)
    add("--listen", std::string(kDefaultTarget), v1::Config::FULL);
  for (const auto& [flag, role] :
       {std::pair("--listen", v1::Config::FULL), std::pair("--peer-listen", v1::Config::PEER)}) {
    if (!values.contains(flag)) continue;
    for (const std::string& address : values.at(flag)) add(flag, address, role);
  }
}

}  // namespace

std::span<const DaemonFlag> DaemonFlags() { return kDaemonFlags; }

absl::StatusOr<config::Document> ApplyFlags(const FlagValues& values) {
  RDMAD_ASSIGN_OR_RETURN(config::Document document, LoadFile(values));
  for (const DaemonFlag& flag : kDaemonFlags) {
    const auto given = values.find(flag.name);
    if (given == values.end() || *flag.key == '\0') continue;
    if (const absl::Status set = Override(flag, given->second, document); !set.ok()) {
      return WithContext(flag.name, set);
    }
  }
  OverrideListeners(values, document);
  return document;
}

}  // namespace rdmad
