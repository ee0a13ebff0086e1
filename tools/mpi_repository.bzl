"""Finds MPI by asking mpicc. With no mpicc, whatever needs MPI is skipped by `//...`."""

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

constraint_setting(name = "mpi")

constraint_value(name = "mpicc_on_path", constraint_setting = ":mpi")

cc_library(
    name = "mpi_library",
    hdrs = glob(["include/*.h"], allow_empty = True),
    defines = ["MPICH_SKIP_MPICXX", "OMPI_SKIP_MPICXX"],
    includes = ["include"],
    linkopts = {linkopts},
    target_compatible_with = {constraints},
    visibility = ["//visibility:public"],
)
"""

def _mpi_repository_impl(ctx):
    ctx.watch("/usr/bin/mpicc")
    mpicc = ctx.which("mpicc")
    words = ctx.execute([mpicc, "-show"]).stdout.strip().split(" ") if mpicc else []
    folders = [w[2:] for w in words if w.startswith("-I") and ctx.path(w[2:] + "/mpi.h").exists]
    if folders:
        ctx.symlink(folders[0], "include")
    ctx.file("BUILD.bazel", _BUILD.format(
        constraints = [] if folders else [":mpicc_on_path"],
        linkopts = [word for word in words if word.startswith(("-L", "-l", "-Wl,"))],
    ))

mpi_repository = repository_rule(_mpi_repository_impl, environ = ["PATH"], local = True)
