"""oneTBB and Taskflow for the benchmarks: from the prefix in WEFT_PEERS, or else the system's."""

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "tbb",
    hdrs = glob(["include/oneapi/**", "include/tbb/**"], allow_empty = True),
    includes = ["include"],
    linkopts = {linkopts},
)

cc_library(
    name = "taskflow",
    hdrs = glob(["include/taskflow/**"], allow_empty = True),
    includes = ["include"],
    linkopts = ["-pthread", "-latomic"],
)
"""

def _peers_repository_impl(ctx):
    prefix = ctx.getenv("WEFT_PEERS")
    linkopts = ["-ltbb"]
    if prefix:
        for folder in ["oneapi", "taskflow", "tbb"]:
            ctx.symlink("%s/include/%s" % (prefix, folder), "include/" + folder)

        # oneTBB would open its allocator by name, and quietly do without it in a packed folder.
        libraries = ["%s/lib/lib%s.so" % (prefix, name) for name in ["tbb", "tbbmalloc"]]
        linkopts = ["-Wl,--push-state,--no-as-needed"] + libraries
        linkopts += ["-Wl,--pop-state", "-Wl,-rpath,%s/lib" % prefix]
    ctx.file("BUILD.bazel", _BUILD.format(linkopts = linkopts))

peers_repository = repository_rule(_peers_repository_impl, local = True)

peers = module_extension(lambda _: peers_repository(name = "weft_peers"))
