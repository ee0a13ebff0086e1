"""Tests and benchmarks. `tools/dev` finds them by the tags set here."""

load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools:cc.bzl", "language_options", "weft_binary", "weft_library")
load(":simulated.bzl", "simulated")

def _test(name, srcs = [], copts = [], size = "small", malloc = "//:jemalloc", **kwargs):
    cc_test(name = name, size = size, malloc = malloc, **(language_options(srcs, copts) | kwargs))

def weft_test(name, deps = [], tags = [], **kwargs):
    """A GoogleTest binary. It needs no GPU, and `tools/dev pack` includes it."""
    _test(name, deps = deps + ["//tools/testing:main"], tags = tags + ["host"], **kwargs)

def weft_device_test(
        name,
        srcs,
        deps = [],
        copts = [],
        simulator_deps = [],
        gpu_deps = [],
        on = ["simulator", "gpu"],
        tags = [],
        **kwargs):
    """One GoogleTest suite, compiled once and linked as NAME_simulator and as NAME_gpu.

    Args:
      name: The test_suite of both.
      srcs: The cases. They may ask "tools/testing/backend.h" what they run on.
      deps: Libraries for both.
      copts: Flags for `srcs`.
      simulator_deps: Linked only into NAME_simulator: kernels' host twins, for one.
      gpu_deps: Linked only into NAME_gpu, which Bazel skips on a machine with no GPU.
      on: The variants to make.
      tags: Tags for both.
      **kwargs: Other cc_test attributes.
    """
    cases = name + "_cases"
    weft_library(
        name = cases,
        srcs = srcs,
        copts = copts,
        deps = deps + ["//tools/deps:gtest", "//tools/testing:backend"],
        alwayslink = True,
        testonly = True,
    )
    if "simulator" in on:
        simulated(name = name + "_simulated", deps = [cases] + simulator_deps, testonly = True)
        _test(
            name + "_simulator",
            deps = [name + "_simulated", "//tools/testing:simulator_main"],
            tags = tags + ["simulator"],
            **kwargs
        )
    if "gpu" in on:
        _test(
            name + "_gpu",
            deps = [cases, "//tools/testing:gpu_main"] + gpu_deps,
            tags = tags + ["gpu", "exclusive-if-local"],
            target_compatible_with = select({
                "//tools/testing:real_gpu": [],
                "//conditions:default": ["//tools/testing:needs_gpu"],
            }),
            **kwargs
        )
    native.test_suite(name = name, tests = [name + "_" + variant for variant in on])

def weft_simulated_binary(name, deps, **kwargs):
    """A binary made of `deps`, one of which defines main, that always runs on the simulator."""
    simulated(name = name + "_simulated", deps = deps, testonly = kwargs.get("testonly"))
    weft_binary(name = name, deps = [name + "_simulated"], **kwargs)

def weft_benchmark(name, deps = [], copts = [], tags = [], **kwargs):
    """A Google Benchmark binary that `tools/dev bench` runs."""
    weft_binary(
        name = name,
        copts = copts + (["-fopenmp"] if "//tools/deps:openmp" in deps else []),
        deps = deps + ["//benchmarks:main"],
        tags = tags + ["benchmark"],
        **kwargs
    )
