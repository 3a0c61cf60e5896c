#include "client/cli/selftest/versions.h"

#include <link.h>
#include <sys/utsname.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "base/version.h"
#include "dataplane/engines/verbs/discovery.h"

namespace rdmad::cli {
namespace {

std::string FinalName(const std::filesystem::path& link) {
  std::error_code error;
  return Printable(std::filesystem::canonical(link, error).filename().native());
}

std::string FirstLine(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return Printable(line);
}

// Its name ends in the version of rdma-core, which the providers share.
std::string VerbsLibrary() {
  std::string path;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* out) {
        if (std::string_view(library->dlpi_name).find("libibverbs.so") == std::string_view::npos)
          return 0;
        *static_cast<std::string*>(out) = library->dlpi_name;
        return 1;
      },
      &path);
  return FinalName(path);
}

std::string DriverOf(const std::filesystem::path& device) {
  // A software device has no place on a bus.
  if (!FirstLine(device / "parent").empty()) return "rdma_rxe";
  const std::filesystem::path driver = device / "device/driver";
  const std::string version = FirstLine(driver / "module/version");
  return FinalName(driver) + (version.empty() ? "" : " " + version);
}

}  // namespace

Facts FactsOfHost() {
  utsname system{};
  uname(&system);
  return {{"rdmad", std::string(kVersion)},
          {"kernel", Printable(absl::StrFormat("%s %s", system.release, system.machine))},
          {"library", VerbsLibrary()}};
}

Facts FactsOfPort(const verbs::DeviceInfo& device, const verbs::PortInfo& port) {
  const std::filesystem::path folder = verbs::SysfsDevices() / device.name;
  Facts facts = {
      {"driver", DriverOf(folder)},
      {"firmware", Printable(device.firmware)},
      {"board", FirstLine(folder / "board_id")},
      {"part", absl::StrFormat("vendor %#x, part %#x", device.vendor_id, device.part_id)},
      {"link", absl::StrFormat("%s, %d Gbit/s, MTU %d", port.infiniband ? "InfiniBand" : "Ethernet",
                               port.bits_per_second / 1'000'000'000, port.mtu_bytes)}};
  for (auto& [name, value] : facts) {
    if (value.empty()) value = "unknown";
  }
  return facts;
}

}  // namespace rdmad::cli
