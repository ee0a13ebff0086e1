"""C and C++ targets with Weft's language settings. Warnings are in .bazelrc, never here."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

# For any code that runs in a task: a large frame then touches each page in turn, and so cannot step
# over its stack's guard. Bazel has no way for a library to pass a flag to those that depend on it.
STACK_COPTS = ["-fstack-clash-protection"]

def language_options(srcs, copts):
    """Attributes for a target that is all C11 or, if any source ends in .cc, all C++20.

    Args:
      srcs: The target's sources. A `select` counts as C.
      copts: The target's own flags, which come last and so may name another standard.

    Returns:
      Keyword arguments for a cc_* rule.
    """
    cxx = type(srcs) == "list" and any([src.endswith(".cc") for src in srcs])
    return {
        "copts": (["-std=c++20"] if cxx else ["-std=c11", "-D_GNU_SOURCE"]) + STACK_COPTS + copts,
        "linkstatic": True,
        "srcs": srcs,
    }

def weft_library(name, srcs = [], copts = [], **kwargs):
    """A static cc_library."""
    cc_library(name = name, **(language_options(srcs, copts) | kwargs))

def weft_binary(name, srcs = [], copts = [], malloc = Label("//:jemalloc"), **kwargs):
    """A cc_binary that allocates with jemalloc."""
    cc_binary(name = name, malloc = malloc, **(language_options(srcs, copts) | kwargs))
