#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace rdmad::cli {

// A line of JSON for what is no message of the API. Protocol Buffers' Struct would round its
// numbers and shuffle its keys.
class JsonObject {
 public:
  JsonObject& Add(std::string_view key, uint64_t number);
  JsonObject& AddBool(std::string_view key, bool value);
  JsonObject& AddSeconds(std::string_view key, std::chrono::duration<double> time);
  // As Printable shows it.
  JsonObject& AddText(std::string_view key, std::string_view text);
  JsonObject& AddList(std::string_view key, std::span<const JsonObject> objects);

  std::string ToString() const { return "{" + members_ + "}"; }

 private:
  JsonObject& AddMember(std::string_view key, std::string_view json);

  std::string members_;
};

}  // namespace rdmad::cli
