// Reads a configuration from YAML. Every error gives the file, the line and the key.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "config/origins.h"
#include "rdmad/v1/config.pb.h"

namespace rdmad::config {

struct ReadOptions {
  size_t most_bytes = 2 << 20;
  size_t most_depth = 16;
  // Whether a file without `endpoints` is one endpoint by itself.
  bool takes_lone_endpoint = false;
};

struct Document {
  // The key of `config.endpoints(index)`.
  std::string EndpointKey(int index) const { return is_lone ? "" : Indexed("endpoints", index); }

  v1::Config config;
  Origins origins;
  bool is_lone = false;
};

// `name` is what errors call the text. Each `connect` that is there gets its endpoint's name, and a
// peer is dialled in the background, under that name too unless it has another.
absl::StatusOr<Document> Parse(const std::string& text, std::string_view name,
                               const ReadOptions& options = {});
absl::StatusOr<Document> Load(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace rdmad::config
