"""The tests of one page of the manual."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//cuda/flow:defs.bzl", "weft_flow_kernels")
load("//tests/mpi:mpirun.bzl", "mpirun_test")
load("//tools:fatbin.bzl", "weft_fatbin")
load("//tools/testing:simulated.bzl", "simulated")

def page(name, programs, kernels):
    """Builds each program as a user would, with none of Weft's own macros.

    Args:
      name: The test_suite.
      programs: Each source file's dependencies.
      kernels: The package's kernels.cu, which may be empty.
    """
    kernel_deps = [":kernels"] if kernels else []
    if "<weft/flow_kernels.cuh>" in kernels:
        weft_flow_kernels(name = "kernels", src = "kernels.cu")
        kernel_deps.append(":kernels_twins")
    elif kernels:
        weft_fatbin(name = "kernels", src = "kernels.cu")
    cc_library(name = "page", includes = ["."], deps = kernel_deps)
    tests = []
    for src, deps in programs.items():
        test, _, extension = src.partition(".")
        cc_library(
            name = test + "_main",
            srcs = [src],
            copts = ["-Wno-unused-parameter", "-std=gnu11" if extension == "c" else "-std=c++17"],
            linkopts = ["-lm"],
            linkstatic = True,
            deps = deps + [":page"],
        )
        simulated(name = test + "_simulated", deps = [test + "_main"])
        linked = {"deps": [test + "_simulated"], "linkstatic": True}
        if str(Label("//mpi")) in deps:
            cc_binary(name = test + "_rank", **linked)
            mpirun_test(name = test, size = "small", program = test + "_rank", ranks = 2)
        else:
            cc_test(name = test, size = "small", **linked)
        tests.append(test)
    native.test_suite(name = name, tests = tests, visibility = ["//visibility:public"])
