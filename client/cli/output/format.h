// The API's messages as text for people, and as JSON for programs.
#pragma once

#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include "client/cli/support/command.h"
#include "client/cpp/frame_handle.h"
#include "rdmad/v1/control.pb.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad::cli {

using Rows = std::vector<std::vector<std::string>>;

// Each of these returns whole lines. This one aligns the columns, and makes the cells safe to
// print.
std::string FormatTable(const Rows& rows);
std::string Format(const v1::Reader& reader);
std::string Format(const v1::Endpoint& endpoint);
std::string Format(const v1::ListEndpointsResponse& list);
std::string Format(const v1::ListDevicesResponse& list);
std::string FormatChange(const v1::Endpoint& endpoint);
// "uint16 [1, 512, 1024]"
std::string FormatLayout(const v1::Layout& layout);
std::string FormatFrameHeading();
// With no end of line.
std::string FormatEvent(const Event& event);
std::string FormatFrame(const FrameHandle& frame);
// One line, in Protocol Buffers' own mapping.
std::string FormatJson(const google::protobuf::Message& message);

template <typename Response>
absl::Status Print(const Session& session, const absl::StatusOr<Response>& response) {
  if (response.ok()) std::cout << (session.json ? FormatJson(*response) : Format(*response));
  return response.status();
}

// "QPN 17, PSN 5120, GID ::ffff:127.0.0.2, MTU 4096"
std::string FormatAddress(const v1::Address& address);
// "bad_icrc 2, duplicate 7": those that are not 0.
// Each member's part of all that the present ones have released.
std::vector<std::string> FormatShares(const v1::Group& group);
std::string FormatCounts(const google::protobuf::Map<std::string, uint64_t>& counts);
uint64_t AllDrops(const v1::Stats& stats);
std::string FormatDrops(const v1::Stats& stats);
// "UP, to cam at 192.0.2.7:14791, 2 connections so far"
std::string FormatLink(const v1::Link& link);
// "151000 frames/s, 4.95 Gbit/s"
std::string FormatRate(uint64_t frames, uint64_t bytes, std::chrono::duration<double> elapsed);
std::string FormatSent(uint64_t frames, uint64_t bytes, std::chrono::duration<double> elapsed);

}  // namespace rdmad::cli
