#include "client/cli/support/field_flags.h"

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "rdmad/v1/options.pb.h"

namespace rdmad::cli {
namespace {

std::string PlainFlag(std::string_view field) {
  return "--" + absl::StrReplaceAll(std::string(field), {{"_", "-"}});
}

// Those that are ordinary words too, like `address`, are fields only before a colon.
std::map<std::string, std::string, std::less<>> FlagsByField() {
  std::map<std::string, std::string, std::less<>> flags = {{"allowed_peers", "--allow-peer"},
                                                           {"peer.target", "--peer"},
                                                           {"peer.name", "--peer-name"},
                                                           {"region.name", "--region"},
                                                           {"region.size_bytes", "--region-bytes"},
                                                           {"remote.mtu_bytes", "--mtu"},
                                                           {"remote.text", "--remote"},
                                                           {"address:", "--address:"},
                                                           {"destinations:", "--destination:"},
                                                           {"networks:", "--network:"},
                                                           {"listen:", "--listen:"},
                                                           {"dial:", "--dial:"}};
  for (const char* field :
       {"slot_bytes", "slot_count", "route_to", "create_reader", "in_background", "page_bytes",
        "page_count", "remote_write", "remote_read", "local_write"}) {
    flags[field] = flags[std::string("region.") + field] = PlainFlag(field);
  }
  for (const char* field : {"qpn", "psn", "gid", "lid", "max_message_bytes", "udp_port", "rkey",
                            "iova", "region_bytes"}) {
    flags[std::string("remote.") + field] = PlainFlag(field);
  }
  flags["region.iova"] = "--iova";
  flags["create_reader"] = "--create-reader";
  const google::protobuf::Descriptor& options = *v1::Options::descriptor();
  for (int i = 0; i < options.field_count(); ++i) {
    flags["options." + std::string(options.field(i)->name())] = FlagOfOption(*options.field(i));
  }
  return flags;
}

// The length of the quotation, the word or the single sign that `text` starts with.
size_t TokenBytes(std::string_view text) {
  if (text[0] == '"') {
    size_t end = 1;
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  size_t end = 0;
  while (end < text.size() && (absl::ascii_isalnum(text[end]) ||
                               std::string_view("_./-").find(text[end]) != std::string_view::npos))
    ++end;
  // A full stop ends the sentence.
  return std::max<size_t>(end > 1 && text[end - 1] == '.' ? end - 1 : end, 1);
}

}  // namespace

std::string FlagOfOption(const google::protobuf::FieldDescriptor& field) {
  switch (field.number()) {
    case v1::Options::kMtuBytesFieldNumber:
      return "--mtu";
    case v1::Options::kCounterOffsetBytesFieldNumber:
      return "--counter-offset";
    case v1::Options::kSegmentationOffloadFieldNumber:
      return "--no-offload";
    default:
      return PlainFlag((TurnsOff(field) ? "no_" : "") + std::string(field.name()));
  }
}

std::string WithFlagNames(std::string_view message) {
  const auto flags = FlagsByField();
  std::string result;
  while (!message.empty()) {
    size_t length = TokenBytes(message);
    auto flag = flags.find(message.substr(0, length));
    const bool starts_clause = result.empty() || result.ends_with(": ");
    if (flag == flags.end() && starts_clause &&
        (flag = flags.find(message.substr(0, length + 1))) != flags.end())
      ++length;
    result += flag != flags.end() ? std::string_view(flag->second) : message.substr(0, length);
    message.remove_prefix(length);
  }
  return result;
}

}  // namespace rdmad::cli
