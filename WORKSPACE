workspace(name = "rdmad")

load("//tools/rules:offline.bzl", "offline_repositories")
load("//tools/rules:system.bzl", "system_libraries")

offline_repositories()

system_libraries(
    name = "system",
    # gRPC ships no .pc file for its reflection plug-in.
    extra_linkopts = {
        "grpc_reflection": ["-Wl,--push-state,--no-as-needed,-lgrpc++_reflection,--pop-state"],
    },
    # conda-forge's HDF5 has none at all.
    neighbours = {"hdf5": "blosc"},
    packages = {
        "absl": [
            "absl_cleanup",
            "absl_random_random",
            "absl_status",
            "absl_statusor",
            "absl_str_format",
            "absl_strings",
            "absl_time",
        ],
        "blosc": ["blosc"],
        "cli11": ["CLI11"],
        "crypto": ["libcrypto"],
        "grpc": [
            "grpc++",
            "protobuf",
        ],
        "grpc_reflection": ["grpc++"],
        "gtest": ["gmock_main"],
        "hdf5": ["hdf5"],
        "ibverbs": ["libibverbs"],
        "isal": ["libisal"],
        "json": ["nlohmann_json"],
        "microhttpd": ["libmicrohttpd"],
        "netlink": ["libnl-route-3.0"],
        "numa": ["numa"],
        "pcap": ["libpcap"],
        "prometheus": ["prometheus-cpp-core"],
        "protobuf": ["protobuf"],
        "rdmacm": ["librdmacm"],
        "spdlog": ["spdlog"],
        "yaml": ["yaml-cpp"],
        "zlib": ["zlib"],
    },
)

register_toolchains("//tools/rules:python_toolchain")
