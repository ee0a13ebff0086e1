load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# Host headers only. Each one listed costs every compile a symlink in the sandbox, and the C++
# device libraries have thousands.
cc_library(
    name = "cuda_headers",
    hdrs = glob(
        [
            "include/*.h",
            "include/*.hpp",
            "include/crt/**",
            "include/nv/**",
            "include/cccl/nv/**",
            "include/nvtx3/**",
        ],
        allow_empty = True,
    ),
    includes = ["include"],
)

[
    cc_library(
        name = name,
        linkopts = [
            "-L{lib}",
            "-Wl,-rpath,{lib}",
            "-l" + name,
        ],
    )
    for name in [
        "cublas",
        "cudart",
        "cusolver",
    ]
]

filegroup(
    name = "nvcc",
    srcs = ["nvcc.sh"],
)
