"""Tests that run on several ranks of this machine."""

def _mpirun_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.expand_template(
        template = ctx.file._script,
        output = script,
        substitutions = {
            "@PROGRAM@": ctx.executable.program.short_path,
            "@RANKS@": str(ctx.attr.ranks),
        },
        is_executable = True,
    )
    runfiles = ctx.runfiles(ctx.files.data).merge(ctx.attr.program[DefaultInfo].default_runfiles)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

mpirun_test = rule(
    _mpirun_test_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "program": attr.label(cfg = "target", executable = True, mandatory = True),
        "ranks": attr.int(mandatory = True),
        "_script": attr.label(default = ":mpirun.sh", allow_single_file = True),
    },
    test = True,
)
